"""A model as a series of versions: its policy, baseline and history."""
