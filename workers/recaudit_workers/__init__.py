"""Celery tasks and the scheduler. Its modules are internal."""
