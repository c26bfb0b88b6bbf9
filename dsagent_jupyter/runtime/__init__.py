"""Settings, and the driver that connects the loop to a model, a kernel and a person."""
