"""Talks to a recaudit service."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import httpx

from recaudit.report.schema import Report


class ServiceError(Exception):
    """The service could not be reached, refused a request, or failed an audit."""


class Client:
    def __init__(self, url: str, key: str, on_progress: Callable[[str], None] = lambda message: None) -> None:
        self._http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=300)
        self._on_progress = on_progress

    def submit(
        self,
        *,
        model: str = "default",
        version: str | None = None,
        options: Mapping[str, Any] | None = None,
        **inputs: Any,
    ) -> str:
        """Uploads files by role, starts an audit and returns its id."""
        sources = {
            role: [self._upload(Path(path)) for path in (paths if isinstance(paths, list) else [paths])]
            for role, paths in inputs.items()
        }
        body = {"model": model, "version": version, "options": options or {}, "inputs": sources}
        return str(self._call("POST", "/v1/audits", json=body)["id"])

    def wait(self, audit_id: str) -> Report:
        stage = None
        while (audit := self._call("GET", f"/v1/audits/{audit_id}"))["status"] in ("queued", "running"):
            if stage != audit["progress"]["stage"]:
                stage = audit["progress"]["stage"]
                self._on_progress(f"Audit: {stage}")
            time.sleep(0.3)
        return Report.model_validate(self._call("GET", f"/v1/audits/{audit_id}/report"))

    def _upload(self, path: Path) -> dict[str, str]:
        self._on_progress(f"Uploading {path.name}")
        with path.open("rb") as file:
            stored = self._call("POST", "/v1/files", params={"name": path.name}, content=file)
        return {"file": stored["id"], "name": path.name}

    def _call(self, method: str, path: str, **request: Any) -> Any:
        try:
            response = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise ServiceError(f"Cannot reach {self._http.base_url}: {error}") from None
        if response.is_error:
            raise ServiceError(response.json()["detail"])
        return response.json()
