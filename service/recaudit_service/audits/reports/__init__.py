"""What a finished audit found: its report, tables and certificates."""
