"""What the model is told of the kernel and the notebook."""
