"""Each metric's value, and its change from a baseline, in every cell of users."""
