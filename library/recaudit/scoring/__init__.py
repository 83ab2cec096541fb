"""The scoring rule, and the top-k lists that it gives."""
