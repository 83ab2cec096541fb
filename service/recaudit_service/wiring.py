"""Puts the layers together. The API, the worker, the scheduler and the commands all start here."""

from importlib import import_module

from recaudit_service.audits.reports.store import report_saved
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring import listeners
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.broker import Broker
from recaudit_service.platform.database import Database
from recaudit_service.platform.jobs import job_ended
from recaudit_service.platform.settings import Settings
from recaudit_service.platform.storage import open_storage
from recaudit_service.series.versions import decided
from recaudit_service.tenancy.quota import STORED_BYTES
from recaudit_service.uploads.files.tables import File

TABLES = (
    "tenancy.tables",
    "tenancy.events",
    "uploads.files.tables",
    "uploads.files.pending_deletes",
    "uploads.snapshots.tables",
    "uploads.snapshots.models",
    "audits.tables",
    "audits.shards",
    "audits.benchmarks.tables",
    "audits.reports.tables",
    "series.tables",
    "series.decision_tables",
    "monitoring.alerts.tables",
    "monitoring.monitors.tables",
    "monitoring.webhooks.tables",
    "lifecycle.erasures.tables",
    "health.tables",
    "pages.tables",
)


def connect(settings: Settings | None = None) -> Backend:
    settings = settings or Settings()
    for module in TABLES:
        import_module(f"{__package__}.{module}")
    STORED_BYTES.update(files=File.size, audits=Audit.stored_bytes)
    job_ended.listen(listeners.on_job_ended)
    report_saved.listen(listeners.on_report_saved)
    decided.listen(listeners.on_decided)
    database = Database(settings.database_url, settings.lease_seconds)
    return Backend(settings, database, open_storage(settings.storage_url), Broker(settings.broker_url))
