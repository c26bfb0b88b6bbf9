"""Describes a data file and writes the pandas code that loads it. Importing this does not import pandas."""

from .card import FileCard
from .describe import describe_file
from .suffixes import DATA_SUFFIXES

__all__ = ["DATA_SUFFIXES", "FileCard", "describe_file"]
