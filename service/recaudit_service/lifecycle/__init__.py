"""Removes stored data: on request, when it ages, and when a user is erased."""
