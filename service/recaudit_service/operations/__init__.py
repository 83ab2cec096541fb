"""Health checks and API documentation."""
