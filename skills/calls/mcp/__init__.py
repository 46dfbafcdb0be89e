"""The MCP entrance. Only `protocol` imports the SDK, and only once a client has come."""
