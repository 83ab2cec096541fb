"""Gives text files to the parsers as UTF-8."""

import shutil
from pathlib import Path

import chardet

from recaudit.core.errors import InputError
from recaudit.inputs.formats.files import File
from recaudit.inputs.reading import Reading

SAMPLE_BYTES = 2**22
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
# A table that Hive separates with control characters is no binary file.
CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(1, 32)), b" " * 31)


def as_utf8(file: File, reading: Reading) -> tuple[Path, str]:
    """The file itself or a copy, in UTF-8 with no byte-order mark, and the encoding that it had."""
    with file.path.open("rb") as stream:
        sample = stream.read(SAMPLE_BYTES).translate(CONTROLS_AS_SPACES)
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS, compat_names=False)
    encoding = reading.options.encoding or found["encoding"]
    if encoding is None:
        raise not_text(file, "UTF-8, UTF-16 or cp1252", reading)
    if encoding == found["encoding"] == "utf-8":
        return file.path, encoding
    path = reading.new_path()
    try:
        with (
            file.path.open(encoding=encoding, newline="") as text,
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            # A codec that the options name, such as utf-16-le, leaves the mark in the text.
            copy.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, copy)
    except UnicodeError:
        raise not_text(file, encoding, reading) from None
    return path, encoding.replace("_", "-").removesuffix("-sig")


def not_text(file: File, encoding: str, reading: Reading) -> InputError:
    return InputError(
        "unknown_format",
        f"{file.name} is not Parquet, xlsx, .npy, .npz, safetensors, gzip or zip, nor text in {encoding}. "
        f"Export it as one of those or, if it is text, set {reading.option('encoding')}.",
    )
