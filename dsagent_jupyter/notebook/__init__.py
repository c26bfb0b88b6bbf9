"""Notebooks, on disk and on screen."""
