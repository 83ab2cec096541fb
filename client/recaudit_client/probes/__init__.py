"""Asks a model the questions of a probes table."""
