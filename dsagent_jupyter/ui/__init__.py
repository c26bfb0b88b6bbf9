"""The interfaces. Each is a view of the engine's events."""
