"""Tools from outside the engine: the user's functions, MCP servers and the optional built-in ones."""
