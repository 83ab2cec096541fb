"""Ranks, tries remedies and adds up the metrics of one partition."""
