"""Which sets of items can be recommended together."""
