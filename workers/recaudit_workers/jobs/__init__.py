"""What each kind of job, and each of the scheduler's duties, does."""
