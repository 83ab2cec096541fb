"""Reads each input role on its own."""
