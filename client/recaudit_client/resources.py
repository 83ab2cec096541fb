"""The service's records. A plural method goes through every page, and filters are the route's parameters."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote

from recaudit_client.connection import Connection
from recaudit_client.errors import InputError
from recaudit_client.values import id_list, plain

Document = dict[str, Any]


class Resources:
    _service: Connection

    def audits(self, **filters: Any) -> Iterator[Document]:
        return self._pages(address("audits"), filters)

    def audit(self, audit_id: str) -> Any:
        return self._get(address("audits", audit_id))

    def cancel_audit(self, audit_id: str) -> Any:
        return self._change("POST", address("audits", audit_id, "cancel"))

    def delete_audit(self, audit_id: str, reason: str | None = None) -> None:
        self._change("DELETE", address("audits", audit_id), reason=reason)

    def report(self, audit_id: str) -> Any:
        """Of an audit that has succeeded."""
        return self._get(address("audits", audit_id, "report"))

    def summary(self, audit_id: str) -> Any:
        """The `verdict`, why it vouches for nothing (`unjudged`), and the report as `text` and `markdown`."""
        return self._get(address("audits", audit_id, "summary"))

    def certificate(self, audit_id: str, items: Sequence[Any], **question: Any) -> Any:
        """Proves whether these items can be recommended together. It also takes `within` and `rivals`."""
        return self._get(address("audits", audit_id, "certificate"), item=id_list(items), **question)

    def comparison(self, audit_id: str, **filters: Any) -> Any:
        """With the audit's own baseline, or with another `baseline`."""
        return self._get(address("audits", audit_id, "comparison"), **filters)

    def models(self) -> Iterator[Document]:
        return self._pages(address("models"), {})

    def history(self, model: str, **filters: Any) -> Iterator[Document]:
        return self._pages(address("models", model, "history"), filters)

    def policy(self, model: str) -> Any:
        return self._get(address("models", model, "policy"))

    def policy_versions(self, model: str) -> Iterator[Document]:
        return self._pages(address("models", model, "policy", "versions"), {})

    def set_policy(self, model: str, policy: Any, reason: str | None = None) -> Any:
        """`policy` is a mapping, YAML text, a `Path` or "starter"."""
        document = self._policy_document(policy)
        text = document if isinstance(document, str) else json.dumps(document)
        path, params = address("models", model, "policy"), _query({"reason": reason})
        return self._service.call("PUT", path, content=text.encode(), params=params)

    def delete_policy(self, model: str, reason: str | None = None) -> None:
        self._change("DELETE", address("models", model, "policy"), reason=reason)

    def baseline(self, model: str) -> Any:
        return self._get(address("models", model, "baseline"))

    def set_baseline(self, model: str, audit_id: str, reason: str | None = None) -> Any:
        """Pins it."""
        return self._change("PUT", address("models", model, "baseline"), {"audit": audit_id}, reason)

    def delete_baseline(self, model: str, reason: str | None = None) -> None:
        """Removes the pin, and not the audit."""
        self._change("DELETE", address("models", model, "baseline"), reason=reason)

    def waivers(self, model: str, **filters: Any) -> Iterator[Document]:
        return self._pages(address("models", model, "waivers"), filters)

    def add_waiver(self, model: str, **fields: Any) -> Any:
        """Takes `metric`, `reason` and `until`, and optionally `group` and `limit`."""
        return self._change("POST", address("models", model, "waivers"), fields)

    def withdraw_waiver(self, model: str, waiver_id: str, reason: str | None = None) -> None:
        self._change("DELETE", address("models", model, "waivers", waiver_id), reason=reason)

    def monitors(self, **filters: Any) -> Iterator[Document]:
        return self._pages(address("monitors"), filters)

    def monitor(self, monitor_id: str) -> Any:
        return self._get(address("monitors", monitor_id))

    def add_monitor(self, model: str, **fields: Any) -> Any:
        """Takes `cron` and the other fields of `POST /v1/monitors`."""
        return self._change("POST", address("monitors"), self._monitor(model, fields))

    def set_monitor(self, monitor_id: str, model: str, **fields: Any) -> Any:
        """Replaces all of its settings."""
        return self._change("PUT", address("monitors", monitor_id), self._monitor(model, fields))

    def pause_monitor(self, monitor_id: str) -> Any:
        return self._change("POST", address("monitors", monitor_id, "pause"))

    def resume_monitor(self, monitor_id: str) -> Any:
        return self._change("POST", address("monitors", monitor_id, "resume"))

    def run_monitor(self, monitor_id: str) -> Any:
        return self._change("POST", address("monitors", monitor_id, "run"))

    def monitor_runs(self, monitor_id: str) -> Iterator[Document]:
        return self._pages(address("monitors", monitor_id, "runs"), {})

    def delete_monitor(self, monitor_id: str, reason: str | None = None) -> None:
        self._change("DELETE", address("monitors", monitor_id), reason=reason)

    def alerts(self, **filters: Any) -> Iterator[Document]:
        return self._pages(address("alerts"), filters)

    def resolve_alert(self, alert_id: str, reason: str | None = None) -> Any:
        return self._change("POST", address("alerts", alert_id, "resolve"), reason=reason)

    def events(self, **filters: Any) -> Iterator[Document]:
        return self._pages(address("events"), filters)

    def evidence(self, model: str, path: str | os.PathLike[str], **filters: Any) -> None:
        """Saves the zip for a reviewer."""
        self._save(address("models", model, "evidence"), Path(path), **filters)

    def _policy_document(self, policy: Any) -> Any:
        """Text or a mapping, for the service to check."""
        if isinstance(policy, Path):
            policy = policy.read_bytes()
        if not isinstance(policy, bytes):
            return plain(policy)
        try:
            return policy.decode(json.detect_encoding(policy))
        except UnicodeDecodeError:
            raise InputError("invalid_policy", "The policy is not text in UTF-8 or UTF-16.") from None

    def _monitor(self, model: str, fields: Document) -> Document:
        policy = {} if fields.get("policy") is None else {"policy": self._policy_document(fields["policy"])}
        return {"model": model} | fields | policy

    def _save(self, path: str, target: Path, **filters: Any) -> None:
        self._service.save(path, target, _query(filters))

    def _get(self, path: str, **filters: Any) -> Any:
        return self._service.call("GET", path, params=_query(filters))

    def _pages(self, path: str, filters: Mapping[str, Any]) -> Iterator[Document]:
        while True:
            page = self._service.call("GET", path, params=_query(filters))
            yield from page["data"]
            if page["next_cursor"] is None:
                return
            filters = {**filters, "cursor": page["next_cursor"]}

    def _change(self, method: str, path: str, body: Any = None, reason: str | None = None) -> Any:
        request = {"json": plain(body), "params": _query({"reason": reason})}
        return self._service.call(method, path, repeatable=method == "PUT", **request)


def address(*parts: str) -> str:
    # These would name another route, once the path is tidied.
    if wrong := [part for part in parts if not isinstance(part, str) or part in ("", ".", "..")]:
        raise InputError("invalid_request", f"Expected a name or an id, and got {wrong[0]!r:.80}.")
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


def _query(filters: Mapping[str, Any]) -> Document:
    return {name: _parameter(value) for name, value in filters.items() if value is not None}


def _parameter(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [f"{key}={'' if label is None else label}" for key, label in value.items()]
    return value.isoformat() if isinstance(value, date) else value
