"""The tools of the loop."""
