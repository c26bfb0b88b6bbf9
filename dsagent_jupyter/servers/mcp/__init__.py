"""Serves a running notebook to another agent. `server.py` runs in a process of its own; `visit.py` in the kernel."""
