"""The light client, with what the library adds: typed reports, DataFrames, and checks before an upload."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from recaudit.client.answers import read
from recaudit.gate.policy import parse_policy
from recaudit.inputs.window import Time
from recaudit.pipeline.options import parse_options
from recaudit.report.accessibility import Certificate
from recaudit.report.changes import Comparison
from recaudit.report.schema import Report
from recaudit.report.tables import TableName, file_of, read_table
from recaudit_client import client
from recaudit_client.errors import ServiceError
from recaudit_client.folders import Needed
from recaudit_client.resources import Document, address

__all__ = ["Client", "ServiceError"]


class Client(client.Client):
    """`url` and `key` default to `RECAUDIT_URL` and `RECAUDIT_API_KEY`.

    While the service is away or busy, each request is tried again for up to `retry_seconds`.
    """

    def wait(self, audit_id: str, timeout: float | None = None) -> Report:
        report: Report = super().wait(audit_id, timeout)
        return report

    def report(self, audit_id: str) -> Report:
        return read(Report, super().report(audit_id))

    def certificate(self, audit_id: str, items: Sequence[Any], **question: Any) -> Certificate:
        return read(Certificate, super().certificate(audit_id, items, **question))

    def comparison(self, audit_id: str, **filters: Any) -> Comparison:
        return read(Comparison, super().comparison(audit_id, **filters))

    def table(self, audit_id: str, name: TableName, **filters: Any) -> pd.DataFrame:
        """Every matching row of `pairs`, `probes`, `items` or `users`. The last needs the `users` scope."""
        with TemporaryDirectory(prefix="recaudit-") as scratch:
            path = Path(scratch) / file_of(name)
            self._save(address("audits", audit_id, name), path, **filters | {"format": "parquet"})
            return read_table(path)

    def _options_document(self, options: Any) -> Document:
        return parse_options(options).model_dump(mode="json", exclude_unset=True)

    def _needed(self, role: str, roles: Collection[str], request: Document) -> Needed:
        try:
            end = TypeAdapter(Time).validate_python(request["data_as_of"] or datetime.now(UTC))
        except ValidationError:
            return list  # The service will say what is wrong with it.
        return parse_options(request["options"]).as_of(end).needed_files(role, roles)

    def _policy_document(self, policy: Any) -> Document:
        return parse_policy(policy).model_dump(mode="json", exclude_unset=True)
