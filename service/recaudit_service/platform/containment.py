"""Keeps one bad row from stopping a loop over everyone's rows."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from recaudit_service.platform.outages import store_down

log = logging.getLogger(__name__)


@contextmanager
def contained(row_id: str) -> Iterator[None]:
    """Logs a row's error and goes on. An outage still ends the loop, since every row would wait for it.

    Put it outside the row's transaction.
    """
    try:
        yield
    except Exception as error:
        if store_down(error):
            raise
        log.exception("Skipped %s, which will be tried again", row_id)
