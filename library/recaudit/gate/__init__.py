"""Compares a report with its baseline, judges it by a policy, and says what it found."""
