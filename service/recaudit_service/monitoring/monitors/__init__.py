"""Audits of a model on a schedule."""
