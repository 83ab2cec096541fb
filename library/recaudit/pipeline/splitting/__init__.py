"""Reads inputs that are too large to hold: a batch at a time into runs, then a partition at a time."""
