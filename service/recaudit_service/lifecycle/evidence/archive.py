"""Streams the zip. It holds one report in memory at a time, and no transaction while it waits."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from flask import Response
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from recaudit.core.build import BUILD, RELEASE
from recaudit.gate.disclosure import FEWEST_USERS, describes_individuals, shareable
from recaudit.render.html.document import FILTERS, TEMPLATES, content_policy, render_html, stylesheet
from recaudit.render.rules import decision_lines
from recaudit.report.schema import Report
from recaudit_service.audits.reports.tables import StoredReport
from recaudit_service.lifecycle.evidence.contents import Contents, EvidenceQuery, contents_of
from recaudit_service.platform.backend import Backend
from recaudit_service.platform.database import now

File = tuple[str, str]
TOO_SMALL = f"The report is left out: it has values for fewer than {FEWEST_USERS} users."
DELETED = "The audit was deleted while this archive was being made."


def evidence_response(backend: Backend, project_id: str, name: str, query: EvidenceQuery) -> Response:
    with backend.database.read() as session:
        contents = contents_of(session, project_id, name, query)
    file_name = f"{re.sub(r'[^A-Za-z0-9_.-]+', '-', name)}-evidence-{contents.until:%Y-%m-%d}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return Response(_zipped(_with_manifest(backend, contents)), mimetype="application/zip", headers=headers)


class _Pipe(io.RawIOBase):
    """It cannot seek, so `zipfile` never goes back to what has been sent."""

    def __init__(self) -> None:
        self.waiting: list[bytes] = []

    def write(self, data: Any) -> int:
        self.waiting.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = self.waiting, []
        return b"".join(taken)


def _zipped(files: Iterator[File]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in files:
            archive.writestr(path, text)
            yield pipe.take()
    yield pipe.take()


def _with_manifest(backend: Backend, contents: Contents) -> Iterator[File]:
    hashes = {}
    for path, text in _files(backend, contents):
        hashes[path] = hashlib.sha256(text.encode()).hexdigest()
        yield path, text
    period = {"since": contents.since and contents.since.isoformat(), "until": contents.until.isoformat()}
    made = {"created_at": now().isoformat(), "recaudit": RELEASE, "build": BUILD}
    yield "manifest.json", _json({"model": contents.model, **period, **made, "sha256": hashes})


def _files(backend: Backend, contents: Contents) -> Iterator[File]:
    notes: dict[str, list[str]] = {}
    included = set()
    for audit in contents.records["audits"]:
        if audit["status"] != "succeeded":
            continue
        with backend.database.read() as session:
            stored = session.get(StoredReport, audit["id"])
        if stored is None:
            notes[audit["id"]] = [DELETED]
            continue
        report = shareable(whole := Report.model_validate(stored.document))
        notes[audit["id"]] = decision_lines(report)
        if describes_individuals(whole):
            notes[audit["id"]].append(TOO_SMALL)
            continue
        included.add(audit["id"])
        heading = {"model": contents.model, "version": audit["version"]}
        as_of = datetime.fromisoformat(audit["data_as_of"])
        yield f"reports/{audit['id']}.json", report.model_dump_json(indent=1)
        yield f"reports/{audit['id']}.html", render_html(report, **heading, data_as_of=as_of, shared=True)
    for name, rows in contents.records.items():
        yield f"{name}.json", _json(rows)
    yield "index.html", _index(contents, notes, included)


def _json(value: Any) -> str:
    return json.dumps(value, indent=1) + "\n"


def _index(contents: Contents, notes: dict[str, list[str]], included: set[str]) -> str:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("recaudit_service"), TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    templates.filters |= FILTERS | {
        "plain_json": lambda value: json.dumps(value, ensure_ascii=False),
        "minute": lambda time: str(time)[:16].replace("T", " "),
    }
    return templates.get_template("evidence.html").render(
        **contents.records,
        contents=contents,
        notes=notes,
        included=included,
        stylesheet=Markup(stylesheet()),
        content_policy=content_policy(),
    )
