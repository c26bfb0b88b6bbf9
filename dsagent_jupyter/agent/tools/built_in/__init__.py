"""Each module holds the one tool of its name, and is found by that."""
