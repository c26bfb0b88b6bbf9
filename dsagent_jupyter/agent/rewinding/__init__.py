"""Going back, asking anew, and running stored code again."""
