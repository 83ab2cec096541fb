"""Groups of users, and estimates with intervals."""
