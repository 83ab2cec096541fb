"""Uploaded files, stored once a project."""
