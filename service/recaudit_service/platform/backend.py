"""The three stores that every process talks to."""

from dataclasses import dataclass

from flask import current_app

from recaudit_service.platform.broker import Broker
from recaudit_service.platform.database import Database
from recaudit_service.platform.settings import Settings
from recaudit_service.platform.storage import Storage, open_storage
from recaudit_service.wiring import resource_modules


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    storage: Storage
    broker: Broker


def connect(settings: Settings | None = None) -> Backend:
    settings = settings or Settings()
    resource_modules("tables")
    database = Database(settings.database_url, settings.lease_seconds)
    return Backend(settings, database, open_storage(settings.storage_url), Broker(settings.broker_url))


def current_backend() -> Backend:
    """The backend of the Flask app that is serving this request."""
    backend: Backend = current_app.extensions["recaudit"]
    return backend
