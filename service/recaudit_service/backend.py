"""The three stores that every process talks to."""

from dataclasses import dataclass

from flask import current_app

from recaudit_service.broker import Broker
from recaudit_service.database import Database
from recaudit_service.discovery import resource_modules
from recaudit_service.settings import Settings
from recaudit_service.storage import Storage, open_storage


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
