"""Leaderboards: an audit for each of several recommenders, on one split."""
