"""Audits recommender systems for joint accessibility, stereotyping and popularity bias."""

from typing import TYPE_CHECKING

from recaudit.core.importing import import_uncollected

__all__ = [
    "Client",
    "InputError",
    "Options",
    "Policy",
    "Report",
    "ServiceError",
    "audit",
    "judge",
    "probe",
    "rerank",
]

if TYPE_CHECKING:
    from recaudit.api import audit
    from recaudit.api.probing import probe
    from recaudit.api.reranking import rerank
    from recaudit.client import Client, ServiceError
    from recaudit.core.errors import InputError
    from recaudit.gate.judging import judge
    from recaudit.gate.policy import Policy
    from recaudit.pipeline.options import Options
    from recaudit.report.schema import Report
else:
    # Loaded on first use: the numerical stack takes seconds to import, and most commands never need it.
    _MODULES = {
        "Client": "client",
        "InputError": "core.errors",
        "Options": "pipeline.options",
        "Policy": "gate.policy",
        "Report": "report.schema",
        "ServiceError": "client",
        "audit": "api",
        "judge": "gate.judging",
        "probe": "api.probing",
        "rerank": "api.reranking",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'recaudit' has no attribute {name!r}")
        globals()[name] = getattr(import_uncollected(f"recaudit.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
