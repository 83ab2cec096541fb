"""Audits each segment of `options.split_by` with its own catalogue and popularity."""
