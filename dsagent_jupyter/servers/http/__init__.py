"""`AgentHTTPServer`: an `Agent` over HTTP."""
