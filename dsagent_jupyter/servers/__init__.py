"""The agent served to other programs."""
