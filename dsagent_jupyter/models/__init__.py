"""Adapters between the loop's requests and the providers' wires."""
