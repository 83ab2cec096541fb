"""Many audits at once: leaderboards, the papers' experiments and generated data."""
