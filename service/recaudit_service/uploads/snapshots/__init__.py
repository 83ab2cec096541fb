"""The immutable inputs of one model version."""
