"""`Agent`: a chat with tools and a journal, and no kernel."""
