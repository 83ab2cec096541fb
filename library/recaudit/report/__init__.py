"""Typed records of what an audit says."""
