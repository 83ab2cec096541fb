"""Watches models over time, and tells of trouble: monitors, alerts and webhooks."""
