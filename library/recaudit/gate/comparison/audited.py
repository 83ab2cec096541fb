"""Where `pool` imports this from."""

from recaudit.gate.audited import Audited

__all__ = ["Audited"]
