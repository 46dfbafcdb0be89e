"""Skills that exist already: OpenAPI, function definitions, MCP servers and SKILL.md."""
