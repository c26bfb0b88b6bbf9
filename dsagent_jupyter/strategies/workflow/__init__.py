"""The multi-role workflow: the one loop, called once for each role."""
