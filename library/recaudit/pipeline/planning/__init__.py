"""Settles what is true of the whole audit, so that each partition can then be measured on its own."""
