"""The kernel's variables: what changed them, and how to put them back."""
