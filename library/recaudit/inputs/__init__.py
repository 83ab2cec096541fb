"""Turns files, DataFrames and arrays into one validated `Snapshot`."""
