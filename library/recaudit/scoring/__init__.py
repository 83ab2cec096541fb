"""Top-k lists from vectors."""
