"""The kernel's side of the lab extension."""
