"""A model as a series of versions: its history, baseline and policy."""
