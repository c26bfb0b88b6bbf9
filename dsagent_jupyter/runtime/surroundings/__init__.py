"""The files and variables that a turn can look at."""
