"""The Python APIs: wiring over the one engine."""
