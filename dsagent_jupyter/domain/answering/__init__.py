"""An answer, its figures, and the forms in which it is shown."""
