"""A turn and its gates in a cell's output."""
