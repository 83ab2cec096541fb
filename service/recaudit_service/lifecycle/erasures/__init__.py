"""Purges the stored files that hold given users."""
