"""A conversation's code without its model: rebuilt, verified, exported or reported."""
