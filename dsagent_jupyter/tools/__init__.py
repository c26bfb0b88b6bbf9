"""Tools beyond the kernel."""
