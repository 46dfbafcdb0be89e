"""OAuth for `/mcp`: a person connects a client of their own to an agent, with no pasted key."""
