"""The loop, its tools and its context. No I/O: it yields requests to a driver."""
