"""Decides what a table means: its layout, then its columns, each held against the values."""
