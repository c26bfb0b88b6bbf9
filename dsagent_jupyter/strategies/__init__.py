"""Ways of working that call the loop more than once. No I/O."""
