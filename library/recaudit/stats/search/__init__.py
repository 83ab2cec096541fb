"""Tries every cell of the users' columns at once, from sums that add up over batches of users."""
