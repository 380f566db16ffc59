"""The Reader as tools for a model, which MCP and HTTP both offer. None takes a user: that is the credential's."""
