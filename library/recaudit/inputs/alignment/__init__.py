"""Checks the roles against each other, and puts them on one numbering."""
