"""Audits as jobs: submitting, following, cancelling and deleting them."""
