"""What callers send: files, and the snapshots that are made of them."""
