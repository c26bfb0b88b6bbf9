"""The engine. Nothing here does I/O: the loop yields requests and a driver fulfils them."""
