"""Descriptions of the user's data."""
