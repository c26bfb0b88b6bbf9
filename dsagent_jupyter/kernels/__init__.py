"""Where code runs, and what is learnt from running it."""
