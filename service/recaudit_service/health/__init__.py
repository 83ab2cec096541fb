"""Health checks, metrics, request logs and API documentation."""
