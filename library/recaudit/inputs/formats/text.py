"""Reads a column as text, the same from every format."""

import unicodedata
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
NO_TEXT = pa.scalar(None, TEXT)
Values: TypeAlias = pa.Array | pa.ChunkedArray
ERROR_CELL = r"^#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)$"
# What R, databases and spreadsheets write for a number that is not there.
MISSING_NUMBER = rf"(?i)^(NA|N/A|NaN|NULL|None|<NA>|\\N|\?|-)$|{ERROR_CELL}"
# What exports and trackers write for an id that is not there.
NULL_WORD = r"(?i)^(NA|N/A|NaN|NULL|None|nil|<NA>|\\N|undefined|\(not set\)|\(null\)|anonymous)$"


def decoded(values: Values) -> Values:
    """Undoes the encodings that only save space, which many functions do not take."""
    if isinstance(values.type, pa.FixedShapeTensorType) and len(values.type.shape) == 1:
        values = values.cast(values.type.storage_type)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_string_view(values.type):
        return values.cast(TEXT)
    return values.cast(pa.float32()) if pa.types.is_float16(values.type) else values


def is_text(values: Values) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def as_text(values: Values) -> pa.Array:
    """Trimmed and composed, with blanks as nulls."""
    values = decoded(values)
    if pa.types.is_floating(values.type):
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
        digits = pc.if_else(whole, values, 0).cast(pa.int64(), safe=False).cast(TEXT)
        values = pc.if_else(pc.is_nan(values), NO_TEXT, pc.if_else(whole, digits, values.cast(TEXT)))
    if pa.types.is_decimal(values.type):
        values = pc.replace_substring_regex(values.cast(TEXT), r"^(0)E-\d+$|(\.\d*[1-9])0+$|\.0+$", r"\1\2")
    try:
        if isinstance(values.type, pa.BaseExtensionType):
            raise pa.ArrowNotImplementedError
        text = values.cast(TEXT)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        objects = [value.hex() if isinstance(value, bytes) else value for value in values.to_pylist()]
        text = pa.array([None if value is None else str(value) for value in objects], TEXT)
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if not pc.all(pc.ascii_is_printable(text), min_count=0).as_py():
        # PostgreSQL cannot store a NUL, and macOS writes accents as separate characters.
        text = normalized(pc.replace_substring_regex(text, "[\\x00\ufeff\u200b]", ""), "NFC")
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), NO_TEXT, text)


def normalized(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Arrow's own `utf8_normalize` leaves letters and accents apart in pyarrow 25 and before."""
    accented = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    distinct = text.filter(accented).dictionary_encode()
    composed = [unicodedata.normalize(form, each) for each in distinct.dictionary.to_pylist()]
    return pc.replace_with_mask(text, accented, pa.array(composed, text.type).take(distinct.indices))


def without_zero_fraction(text: pa.Array) -> pa.Array:
    """7.0 becomes 7: one blank turns a whole column of integers into floats in pandas."""
    has_zeros = pc.and_not(pc.ends_with(text, "0"), pc.ascii_is_alnum(text))
    if not pc.any(pc.or_(has_zeros, pc.starts_with(text, "0E-")), min_count=0).as_py():
        return text
    return pc.replace_substring_regex(
        text, r"^(0|-?[1-9]\d*)(?:\.0+|,00?)$|^(0)E-(?:[7-9]|[1-3]\d)$", r"\1\2"
    )


def as_labels(values: Values) -> pa.Array:
    """Text in which numbers and truth values are spelled one way, whichever format stored them."""
    text = without_zero_fraction(as_text(values))
    is_truth = pc.is_in(text, pa.array(["True", "False", "TRUE", "FALSE"], TEXT))
    return pc.if_else(is_truth, pc.ascii_lower(text), text)
