"""Projects, their keys and their limits."""
