"""Gives text files to the parsers as UTF-8."""

import math
import shutil
from pathlib import Path

import charset_normalizer

from recaudit.core.errors import InputError
from recaudit.inputs.formats.files import File
from recaudit.inputs.reading import Reading

SAMPLE_BYTES = 2**22
# In order of preference, as the library's own ranking can put cp1252 above UTF-8.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def as_utf8(file: File, reading: Reading) -> tuple[Path, str]:
    """The file itself or a copy in UTF-8, and the encoding that it had."""
    encoding = reading.options.encoding or _encoding_of(file.path)
    if encoding == "utf_8":
        return file.path, "utf-8"
    path = reading.new_path()
    try:
        with (
            file.path.open(encoding=encoding, newline="") as text,
            path.open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
    except UnicodeError:
        raise not_text(file, encoding, reading) from None
    return path, encoding.replace("_", "-")


def not_text(file: File, encoding: str, reading: Reading) -> InputError:
    return InputError(
        "unknown_format",
        f"{file.name} is not Parquet, xlsx, .npy, .npz, safetensors, gzip or zip, nor text in {encoding}. "
        f"Export it as one of those or, if it is text, set {reading.option('encoding')}.",
    )


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
        # UTF-8 that is cut inside a character would pass for cp1252.
        while not sample[-2:].isascii() and len(sample) < SAMPLE_BYTES + 4096 and (more := file.read(2)):
            sample += more
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    fitting = [name for match in matches for name in match.could_be_from_charset if name in ENCODINGS]
    return min(fitting, key=ENCODINGS.index, default="UTF-8")
