"""Looks for an id in the bytes of every file of a service."""

import gzip
import io
import json
import unicodedata
import zipfile
from pathlib import Path

import psycopg
from pyarrow import parquet


def _unpacked(content):
    yield content
    if content.startswith(b"PAR1"):
        yield str(parquet.read_table(io.BytesIO(content)).to_pydict()).encode()
    elif content.startswith(b"\x1f\x8b"):
        yield from _unpacked(gzip.decompress(content))
    elif content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for member in archive.namelist():
            yield from _unpacked(archive.read(member))


def files_that_hold(folder, user_id):
    """Closing a file drops the process's SQLite locks on it, so no transaction may be open here."""
    texts = {unicodedata.normalize(form, user_id) for form in ("NFC", "NFD")}
    texts |= {json.dumps(text)[1:-1] for text in texts}
    spellings = {text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16-le", "utf-32-le")}
    return sorted(
        str(path.relative_to(folder))
        for path in Path(folder).rglob("*")
        if path.is_file()
        and any(one in content for content in _unpacked(path.read_bytes()) for one in spellings)
    )


def folder_of(url):
    """Where PostgreSQL keeps a database's files, with every change written out."""
    here = "current_setting('data_directory') || '/base/' || oid"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        return connection.execute(
            f"SELECT {here} FROM pg_database WHERE datname = current_database()"
        ).fetchone()[0]
