"""Inputs as Python callers name them."""

from recaudit_client.roles import by_role

__all__ = ["by_role"]
