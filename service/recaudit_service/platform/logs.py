"""Logs: JSON lines, or text on a terminal. Keys and user ids stay out of them.

An exception's message may quote a row of someone's data, so only its type and frames are logged.
"""

import logging
import re
import sys
import traceback

import structlog
from structlog.typing import EventDict, WrappedLogger

from recaudit_service.platform.outages import is_disk_full, store_down

QUERY_STRING = re.compile(r"(?<=\S)\?\S+")
OURS = ("recaudit", "recaudit_service", "recaudit_workers", "__main__")


def configure_logs(level: str) -> None:
    """Sends every library's records through one formatter. Other libraries' are kept from warnings up."""
    terminal = sys.stderr.isatty()
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper(fmt="iso", key="timestamp"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.contextvars.merge_contextvars,
                _add_fields,
                _withhold_private_text,
            ],
            processor=structlog.dev.ConsoleRenderer() if terminal else structlog.processors.JSONRenderer(),
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in OURS:
        logging.getLogger(name).setLevel(level.upper())


def _add_fields(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    """Adds what a caller passed as `extra={"fields": …}`."""
    return {**event, **getattr(event["_record"], "fields", {})}


def _withhold_private_text(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
    event["event"] = QUERY_STRING.sub("", event["event"])
    if (caught := event.pop("exc_info", None)) and caught[1]:
        event["exception"] = _describe(caught[1])
    return event


def _describe(error: BaseException) -> str:
    name = type(error).__name__
    if store_down(error) or is_disk_full(error):
        return f"{name}: {getattr(error, 'orig', error)}"
    cause = f"{_describe(error.__cause__)}\n" if error.__cause__ else ""
    return f"{cause}{''.join(traceback.format_tb(error.__traceback__))}{name}"
