"""A model's record over a period, as a zip for a reviewer."""
