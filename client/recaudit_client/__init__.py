"""Submits audits to a recaudit service. It runs on Python 3.10, and imports nothing numerical."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Client", "Endpoint", "InputError", "ServiceError", "ask"]

if TYPE_CHECKING:
    from recaudit_client.client import Client
    from recaudit_client.errors import InputError, ServiceError
    from recaudit_client.probes.asking import ask
    from recaudit_client.probes.endpoint import Endpoint
else:
    # Loaded on first use: the library takes its errors and roles from here, and needs no HTTP client.
    _MODULES = {
        "Client": "client",
        "Endpoint": "probes.endpoint",
        "InputError": "errors",
        "ServiceError": "errors",
        "ask": "probes.asking",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'recaudit_client' has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
