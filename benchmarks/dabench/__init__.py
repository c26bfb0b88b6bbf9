"""Accuracy on InfiAgent-DABench: the agent, and a plain loop beside it. See docs/accuracy.md."""
