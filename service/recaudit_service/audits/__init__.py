"""Audits as jobs, with their reports and leaderboards."""
