"""What code reads, binds and changes, and what follows from that for a notebook. No I/O."""
