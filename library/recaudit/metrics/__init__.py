"""Numbers about lists: per-user values first, then rows for each group."""
