"""Builds the report and its tables from the sums of all partitions."""
