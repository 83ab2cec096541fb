"""Stored alerts, each firing until its cause is gone."""
