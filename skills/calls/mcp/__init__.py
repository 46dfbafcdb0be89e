"""The MCP entrance. Only `protocol` imports the SDK, and not until the first request."""
