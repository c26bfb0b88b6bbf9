"""Accuracy on model-written questions as people type them, asked through `%%agent`. See docs/accuracy.md."""
