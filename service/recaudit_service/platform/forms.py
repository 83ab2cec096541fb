"""Receives forms: their files go to scratch, and their text is bounded."""

import os
from tempfile import TemporaryFile
from typing import IO, Any, cast

from flask import Request

from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.web import current_backend

PLAIN_FORM_BYTES = 2**20
"""Of a form without files, which takes up to a hundred times its size to parse."""


class FormRequest(Request):
    """Werkzeug bounds each text field of a multipart form, but not their sum, and not a plain form."""

    max_form_memory_size = 8 * 2**20

    def _get_stream_for_parsing(self) -> IO[bytes]:
        has_files = self.mimetype == "multipart/form-data"
        limit = current_backend().settings.max_json_bytes if has_files else PLAIN_FORM_BYTES
        self._form_stream = _FormStream(self.stream, max(limit, PLAIN_FORM_BYTES))
        return cast(IO[bytes], self._form_stream)

    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        # The system's temporary folder is often held in memory.
        folder = current_backend().storage.scratch_root
        folder.mkdir(parents=True, exist_ok=True)
        file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._form_stream.files.append(file)
        return file


class _FormStream:
    """What has been read and is in none of the `files` is text."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self.files: list[IO[bytes]] = []
        self._stream, self._limit, self._read, self._in_files = stream, limit, 0, 0

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(2**16), b""))
        if self._read - self._in_files > self._limit:
            self._in_files = sum(map(_size, self.files))
        if self._read - self._in_files > self._limit:
            detail = f"The form's text is over the limit of {self._limit:,} bytes. Upload data as files."
            raise ApiError(413, "limit_exceeded", detail)
        data = self._stream.read(size)
        self._read += len(data)
        return data


def _size(file: IO[bytes]) -> int:
    file.flush()
    return os.fstat(file.fileno()).st_size
