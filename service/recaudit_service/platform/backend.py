"""The three stores that every process talks to."""

from dataclasses import dataclass

from recaudit_service.platform.broker import Broker
from recaudit_service.platform.database import Database
from recaudit_service.platform.settings import Settings
from recaudit_service.platform.storage import Storage


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    storage: Storage
    broker: Broker
