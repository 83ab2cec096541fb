"""Reads the roles that have user ids a batch at a time, and splits their rows by user."""
