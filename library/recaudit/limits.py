"""Bounds on the size of an audit, each a `RECAUDIT_…` setting."""

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from recaudit.errors import InputError


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RECAUDIT_", frozen=True)

    max_dimensions: PositiveInt = 4096
    max_k: PositiveInt = 1000
    max_groups: PositiveInt = 1000
    max_pairs: PositiveInt = 100_000_000


def check_limit(limit: str, amount: int, what: str) -> None:
    """Refuses `amount` if it passes the named field of `Limits`."""
    allowed = getattr(Limits(), limit)
    if amount > allowed:
        raise InputError(
            "limit_exceeded",
            f"{what} is {amount:,}, over the limit of {allowed:,} (RECAUDIT_{limit.upper()}).",
        )
