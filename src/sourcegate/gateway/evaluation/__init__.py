"""`sourcegate eval`: relevance, leaks and speed, through the same operations that callers use."""
