"""Talks to a recaudit service."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from urllib.parse import quote

from recaudit_client.connection import CHUNK, Connection
from recaudit_client.errors import InputError, ServiceError
from recaudit_client.folders import Needed
from recaudit_client.inputs import as_files, as_uris
from recaudit_client.paths import NamedFile
from recaudit_client.resources import Document, Resources, address
from recaudit_client.roles import by_role
from recaudit_client.values import plain

Self = TypeVar("Self")
DEFAULT_URL = "http://127.0.0.1:8000"
SLOWEST_POLL_SECONDS = 2.0


class Client(Resources):
    """`url` and `key` default to `RECAUDIT_URL` and `RECAUDIT_API_KEY`.

    While the service is away or busy, each request is tried again for up to `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        on_progress: Callable[[str], None] = lambda message: None,
        *,
        retry_seconds: float = 300,
    ) -> None:
        url, key = (
            url or os.environ.get("RECAUDIT_URL") or DEFAULT_URL,
            key or os.environ.get("RECAUDIT_API_KEY", ""),
        )
        self._service = Connection(url.strip(), key.strip(), retry_seconds, on_progress)
        self._on_progress = on_progress

    def submit(
        self,
        *,
        model: str = "default",
        version: str | None = None,
        labels: Mapping[str, str] | None = None,
        data_as_of: date | str | None = None,
        options: Any = None,
        policy: Any = None,
        baseline: str | None = None,
        implicit_model: Any = None,
        idempotency_key: str | None = None,
        **inputs: Any,
    ) -> str:
        """Uploads the inputs that the service lacks, starts an audit and returns its id.

        Inputs go by role. Each is a path, a DataFrame, an array, a list of parts or `{"uri": …}`.
        The service itself reads a uri or an s3:// address.
        `implicit_model` gives both embeddings. `policy` is a mapping, YAML text, a `Path` or "starter".
        """
        if not isinstance(model, str):
            raise InputError("invalid_request", "model is a name. Pass a fitted model as implicit_model.")
        settings = self._options_document(options)
        if policy is not None:
            settings["policy"] = self._policy_document(policy)
        body = {
            "model": model,
            "version": version,
            "labels": dict(labels or {}),
            "data_as_of": data_as_of.isoformat() if isinstance(data_as_of, date) else data_as_of,
            "options": settings,
        } | ({"baseline": baseline} if baseline else {})
        given = by_role(inputs | {"implicit_model": implicit_model})
        uris = {role: found for role, value in given.items() if (found := as_uris(role, value))}
        headers = {"Idempotency-Key": quote(idempotency_key or uuid.uuid4().hex, safe=":/@=+")}

        def start(files: Mapping[str, list[NamedFile]]) -> str:
            sent = {role: [self._upload(role, part) for part in parts] for role, parts in files.items()}
            request = body | {"inputs": sent | uris}
            return str(self._service.call("POST", "/v1/audits", json=request, headers=headers)["id"])

        with TemporaryDirectory(prefix="recaudit-") as scratch:
            files = {
                role: as_files(role, given[role], Path(scratch), self._needed(role, given, body))
                for role in given
                if role not in uris
            }
            try:
                return start(files)
            except ServiceError as error:
                # The service may have cleared away an unused file just after saying that it had it.
                if error.code == "not_found":
                    return start(files)
                raise

    def wait(self, audit_id: str, timeout: float | None = None) -> Any:
        """The audit's report. Raises `ServiceError` if it fails, is cancelled or outlasts `timeout`."""
        self.wait_until_done(audit_id, timeout)
        return self.report(audit_id)

    def wait_until_done(self, audit_id: str, timeout: float | None = None) -> None:
        started, told = time.monotonic(), None
        while not _has_ended(audit := self.audit(audit_id)):
            stage, tenths = audit["progress"]["stage"], int(10 * audit["progress"]["fraction"])
            parts = audit["progress"].get("partitions")
            if told != (told := (stage, tenths)):
                count = f" ({parts['done']} of {parts['total']} partitions)" if parts else ""
                self._on_progress(f"Audit: {stage}" + (f" {tenths}0%" if tenths else "") + count)
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise ServiceError(
                    f"{audit_id} is still {audit['status']} after {timeout:g} seconds.", "timeout"
                )
            time.sleep(min(0.2 + waited / 20, SLOWEST_POLL_SECONDS))
        if error := audit["error"]:
            raise ServiceError(f"The audit failed. {error['detail']}", error["code"])
        if audit["status"] == "cancelled":
            raise ServiceError("The audit was cancelled.", "cancelled")

    def accept(self, audit_id: str, reason: str) -> None:
        """Takes the audit's change as meant, so that later versions are compared with it."""
        self._service.call("POST", address("audits", audit_id, "accept"), json={"reason": reason})

    def download(self, audit_id: str, output_dir: str | os.PathLike[str]) -> None:
        """Saves the report, and the tables of items, users and any probes, as `recaudit.audit` does.

        The key needs the `users` scope.
        """
        report, folder = self._get(address("audits", audit_id, "report")), Path(output_dir)
        folder.mkdir(parents=True, exist_ok=True)
        has = {"items": True, "users": report["data"]["users"], "probes": report.get("probes")}
        for table in (name for name in has if has[name]):
            self._save(address("audits", audit_id, table), folder / f"{table}.parquet", format="parquet")
        (folder / "report.json").write_text(json.dumps(report), encoding="utf-8")

    def close(self) -> None:
        self._service.http.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _options_document(self, options: Any) -> Document:
        """The service checks them."""
        document = {} if options is None else plain(options)
        if not isinstance(document, dict):
            raise InputError("invalid_options", "options is a mapping of names and values.")
        return document

    def _needed(self, role: str, roles: Collection[str], request: Document) -> Needed:
        """Only the library knows windows, so here every day's folder must be finished."""
        return list

    def _upload(self, role: str, file: NamedFile) -> dict[str, str]:
        name = "".join(filter(str.isprintable, file.name))[-200:] or role
        if stored := self._stored(_sha256(file.path)):
            self._on_progress(f"The service already has {name}")
        else:
            self._on_progress(f"Uploading {name}")
            stored = self._service.call("POST", "/v1/files", upload=file.path, params={"name": name})["id"]
        return {"file": str(stored), "name": name}

    def _stored(self, sha256: str) -> str | None:
        try:
            found = self._service.call("GET", "/v1/files", params={"sha256": sha256})["data"]
        except ServiceError as error:
            if error.code == "missing_scope":
                return None
            raise
        return found[0]["id"] if found else None


def _has_ended(audit: Mapping[str, Any]) -> bool:
    """A newer service may have more statuses, on either side."""
    return audit["status"] in ("succeeded", "failed", "cancelled") or (
        audit["status"] not in ("queued", "running") and bool(audit.get("finished_at"))
    )


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return digest.hexdigest()
