"""Made-up users to send to a model, and what its answers show."""
