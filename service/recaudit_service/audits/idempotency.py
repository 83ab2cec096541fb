"""Tells a repeated request from another one under the same Idempotency-Key."""

import hashlib
import json

from pydantic import BaseModel


def request_digest(body: BaseModel) -> str:
    """A default counts the same whether it is sent or left out."""
    chosen = body.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()
