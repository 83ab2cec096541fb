"""Pulls the partitions of a log that a run's window needs, copying only those that the project lacks."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from recaudit.core.errors import InputError
from recaudit.inputs.window import Window
from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.tables import Monitor, MonitorRun
from recaudit_service.platform.backend import Backend
from recaudit_service.uploads.snapshots.create import StoredInputs, store_inputs
from recaudit_service.uploads.snapshots.requests import FileSource, SnapshotRequest
from recaudit_service.uploads.snapshots.tables import Snapshot
from recaudit_service.uploads.snapshots.uris import Listing, UriSource, check_uri

RECENT_RUNS = 3
Copies = dict[tuple[str, int], tuple[str, datetime]]
"""By name and size: the stored file, and a time before it was copied."""


def rolling_window(monitor: Monitor) -> Window | None:
    window = Window.model_validate(given) if (given := monitor.options.get("window")) else None
    return window if window and not window.end else None


def recent_copies(session: Session, monitor: Monitor) -> Copies:
    runs = (
        select(MonitorRun.created_at, Snapshot)
        .join(Audit, Audit.id == MonitorRun.audit_id)
        .join(Snapshot, Snapshot.id == Audit.snapshot_id)
        .where(MonitorRun.monitor_id == monitor.id, MonitorRun.digest == _sources_of(monitor))
    )
    return {
        (part.name, part.file.size): (part.file.id, before)
        for before, snapshot in session.execute(runs.order_by(MonitorRun.id.desc()).limit(RECENT_RUNS)).all()[
            ::-1
        ]
        for part in snapshot.parts
        if part.role == "impressions" and part.file
    }


def note_sources(run: MonitorRun, monitor: Monitor) -> None:
    """A copy stands for a file only while the monitor pulls from the same place."""
    run.digest = _sources_of(monitor)


def _sources_of(monitor: Monitor) -> str:
    return hashlib.sha256(json.dumps(monitor.inputs["impressions"], sort_keys=True).encode()).hexdigest()


def pull_window(
    backend: Backend, project_id: str, request: SnapshotRequest, window: Window, end: datetime, copies: Copies
) -> StoredInputs:
    span, given = window.span(end), request.inputs["impressions"]
    needed = span if "ratings" in request.inputs else span.doubled
    sources, parts = given if isinstance(given, list) else [given], []
    for source in sources:
        assert isinstance(source, UriSource)
        listing = Listing.of(backend, project_id, "impressions", source.uri, needed)
        sizes = listing.sizes
        # Two sources may have files of one name.
        known = {path: _copy_of(listing, path, copies) for path in sizes if len(sources) == 1}
        lacking = replace(listing, sizes={path: size for path, size in sizes.items() if not known.get(path)})
        lacking.check_size("max_uri_bytes")
        known |= {path: file.id for path, (file, _) in zip(lacking.sizes, lacking.pull(), strict=True)}
        parts += [FileSource(file=known[path], name=_name(listing, path)) for path in sizes]
    if not parts:
        raise InputError("empty_input", f"impressions has no folder for the window {span}.")
    inputs = request.model_copy(update={"inputs": {**request.inputs, "impressions": parts}})
    return store_inputs(backend, project_id, inputs)


def _copy_of(listing: Listing, path: PurePosixPath, copies: Copies) -> str | None:
    file, before = copies.get((_name(listing, path), listing.sizes[path]), (None, None))
    # Pulling a file that has just gone gives the right error.
    with suppress(OSError):
        if before and listing.store.modified(str(path)).astimezone(UTC) < before:
            return file
    return None


def _name(listing: Listing, path: PurePosixPath) -> str:
    """As `Listing.pull` names it."""
    root = check_uri(listing.uri, listing.prefixes)[1]
    return "".join(filter(str.isprintable, str(path.relative_to(root.parent))))[-200:]
