"""Reads a column as ids, numbers, times, lists or vectors."""
