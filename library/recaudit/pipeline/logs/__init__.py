"""Audits an impression log, in which a user has many lists."""
