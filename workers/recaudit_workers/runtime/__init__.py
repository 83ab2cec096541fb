"""Runs jobs safely: leases, limits, fair turns and recovery."""
