"""What every layer shares: errors, limits, notes, records and arrays."""
