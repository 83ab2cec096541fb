"""The numerical methods that settle whether a set of items can come first."""
