"""Signed messages about audits and alerts, sent from an outbox."""
