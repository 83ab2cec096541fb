"""Puts each partition on one numbering of items, and makes the checks that need all users."""
