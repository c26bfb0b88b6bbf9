"""Changing the user's cells and files: proposing, proving, reviewing and making changes."""
