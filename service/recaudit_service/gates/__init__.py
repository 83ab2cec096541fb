"""Comparing stored audits and judging them again."""
