"""The three APIs that providers speak. Each module's `exchange` sends one request and returns the whole reply."""
