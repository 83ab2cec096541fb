"""Removes stored files: when their owner deletes them, when they age, and when nothing refers to them."""
