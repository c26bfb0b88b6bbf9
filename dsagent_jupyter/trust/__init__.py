"""Figures and their receipts, secrets, and what a model may learn of the data. No I/O."""
