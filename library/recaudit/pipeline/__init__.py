"""Runs the stages of an audit in order, giving each its own options."""
