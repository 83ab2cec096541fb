"""Input past a limit is refused early, by the limit's name."""

import gzip
import io
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.lib import format as npy_format
from pyarrow import parquet

from tests.support.reading import npy, saved, workbook, zipped

LISTS = "user,item\n1,a\n"
# Far less than any of the files below would need if it were read.
CAPPED_AUDITS = """
import json, resource, sys
import psutil, recaudit
allowed = psutil.Process().memory_info().data + 2**30
resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
resource.setrlimit(resource.RLIMIT_FSIZE, (2**27, 2**27))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for arguments in json.loads(sys.argv[1]):
    try:
        recaudit.audit(**arguments)
    except recaudit.InputError as error:
        print(error.code, error.message)
"""


def npy_header(shape):
    return saved(npy_format.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": shape})


def zip_of_zeros():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("part-0", "w") as part:
        for _ in range(160):
            part.write(bytes(2**20))
    return buffer.getvalue()


def stray_cell():
    with zipfile.ZipFile(io.BytesIO(workbook(S=[["user", "item"], [1, 2]]))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    return zipped(members | {sheet: members[sheet].replace(b"</sheetData>", far)})


def repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([value]))


def lists_with(rows, writing=None, **columns):
    """Parquet with no Arrow schema, so that a reader gets each row's value in full."""
    table = pa.table({"user": np.arange(rows) // 10, "item": np.arange(rows) % 10} | columns)
    parquet.write_table(table, file := io.BytesIO(), compression="zstd", store_schema=False, **writing or {})
    return file.getvalue()


def with_claims_of(honest, content):
    """The second file's pages under a footer that has the first one's sizes and encodings."""

    def claims(file):
        group = parquet.read_metadata(io.BytesIO(file)).row_group(0)
        return [group.total_byte_size, group.column(1).total_uncompressed_size]

    def encoded(number, width=0):
        width = width or -(-(2 * number).bit_length() // 7)
        return bytes((2 * number >> 7 * n) & 127 | 128 * (n < width - 1) for n in range(width))

    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = content[start:]
    for true, claimed in zip(claims(content), claims(honest), strict=True):
        footer = footer.replace(encoded(true), encoded(claimed, len(encoded(true))))
    # RLE_DICTIONARY becomes PLAIN in each list of three encodings.
    forged = content[:start] + re.sub(rb"\x19\x35[\x00\x06\x10]{3}", b"\x19\x35\x00\x06\x00", footer)
    assert claims(forged) == claims(honest)
    assert "RLE_DICTIONARY" not in parquet.read_metadata(io.BytesIO(forged)).row_group(0).column(1).encodings
    return forged


def wide(columns):
    return "\n".join(
        ["user,item," + ",".join(f"c{n}" for n in range(columns)), *["1,2" + ",1" * columns] * 5]
    )


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def decoding_to_too_much():
    megabyte = "x" * 2**20
    late = pa.DictionaryArray.from_arrays(np.int32(np.arange(5000) > 300), pa.array(["a", megabyte]))
    deltas = {"use_dictionary": False, "column_encoding": {"item": "DELTA_BYTE_ARRAY"}}
    in_a_list = pa.ListArray.from_arrays([0, 5000], repeated(megabyte, 5000))
    many_entries = pa.ListArray.from_arrays([0, 7 * 10**7], np.zeros(7 * 10**7, np.int8))
    return [
        lists_with(5000, item=repeated(megabyte, 5000)),
        lists_with(5000, item=late),
        lists_with(5000, **{f"note{n}": repeated(megabyte, 5000) for n in range(8)}),
        lists_with(5000, item=pa.StructArray.from_arrays([repeated(megabyte, 5000)], ["id"])),
        lists_with(3 * 10**6, user=repeated("u" * 1000, 3 * 10**6)),
        lists_with(10**5, deltas, item=pa.repeat("i" * 1000, 10**5)),
        lists_with(10**5, item=pa.repeat(pa.scalar(b"i" * 1000, pa.binary(1000)), 10**5)),
        with_claims_of(lists_with(9), lists_with(5000, item=repeated(megabyte, 5000))),
        with_claims_of(
            lists_with(9), lists_with(100, {"use_dictionary": False}, item=pa.repeat(megabyte, 100))
        ),
        lists_with(1, item=in_a_list),
        lists_with(1, item=many_entries),
        lines({"user": n, "item": 1, f"k{n}": 1} for n in range(15_000)),
        lines({"user": n, "item": {"a": [{f"k{n}": 1}]}} for n in range(15_000)),
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_outsized_inputs_are_refused_under_a_cap_on_memory_disk_and_time(read):
    zeros = gzip.compress(bytes(2**24))
    many_labels = pd.DataFrame({"user_id": range(10**6), "city": range(10**6)})
    cases = [
        ("MAX_UNPACK_RATIO", {"ratings": zip_of_zeros()}),
        ("MAX_UNPACK_RATIO", {"ratings": zeros * 256}),
        ("MAX_UNPACK_RATIO", {"ratings": zipped({f"part-{n}.gz": zeros for n in range(256)})}),
        ("MAX_UNPACKED_BYTES", {"ratings": stray_cell()}),
        ("MAX_UNPACKED_BYTES", {"item_embeddings": npy_header((10**10, 256))}),
        ("MAX_UNPACKED_BYTES", {"item_embeddings": zipped({"item_factors.npy": npy_header((10**10, 256))})}),
        ("MAX_JSON_DEPTH", {"ratings": "[" * 10**6}),
        ("MAX_JSON_DEPTH", {"ratings": '{"user": 1}\n' + '{"a":' * 10**5 + "1" + "}" * 10**5}),
        ("MAX_GROUPS", {"recommendations": LISTS, "users": saved(many_labels.to_parquet)}),
        *(("MAX_UNPACK_RATIO", {"ratings": content}) for content in decoding_to_too_much()),
        ("MAX_COLUMNS", {"ratings": wide(20_000)}),
        ("MAX_COLUMNS", {"ratings": lines({"user": n, f"k{n}": 1} for n in range(10**5))}),
        ("MAX_USER_COLUMNS", {"recommendations": LISTS, "users": wide(5000)}),
        ("MAX_DIMENSIONS", {"item_embeddings": npy(np.ones((2, 4097), np.float16))}),
        ("MAX_DIMENSIONS", {"item_embeddings": "a" + ",0.5" * 5000}),
    ]
    calls = [
        {role: str(source.data) for role, source in read.inputs(inputs).items()}
        | {"options": {"group_by": ["city"]} if "users" in inputs else {}}
        for _, inputs in cases
    ]
    output = subprocess.check_output([sys.executable, "-c", CAPPED_AUDITS, json.dumps(calls)], text=True)
    for (limit, _), line in zip(cases, output.splitlines(), strict=True):
        assert line.startswith("limit_exceeded") and f"RECAUDIT_{limit}" in line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "value", "options", "inputs"),
    [
        ("MAX_K", 5, {"k": 6}, {"recommendations": LISTS}),
        ("MAX_PAIRS", 5, {}, {"item_embeddings": np.eye(4)}),
        ("MAX_DIMENSIONS", 2, {}, {"item_embeddings": "id,vector\na,1 2 3\n"}),
        (
            "MAX_VECTORS_PER_USER",
            1,
            {"multi_vector": True},
            {"item_embeddings": "id,x\na,1\n", "user_embeddings": "id,x\nu,1\nu,2\n"},
        ),
        ("MAX_UNPACKED_BYTES", 10, {}, {"recommendations": gzip.compress(LISTS.encode())}),
        (
            "MAX_UNPACKED_BYTES",
            1000,
            {},
            {"ratings": saved(pd.DataFrame({"user": [1] * 1000, "item": 1}).to_parquet)},
        ),
        ("MAX_ARCHIVE_FILES", 1, {}, {"ratings": zipped({"a": LISTS, "b": LISTS})}),
    ],
)
def test_each_limit_is_a_setting(read, monkeypatch, limit, value, options, inputs):
    read.audit(options, **inputs)
    monkeypatch.setenv(f"RECAUDIT_{limit}", str(value))
    with pytest.raises(ValueError, match=f"RECAUDIT_{limit}"):
        read.audit(options, **inputs)


def test_a_header_that_promises_more_than_its_file_holds_is_refused(read):
    assert "promises 4,096,000,000 bytes" in read.refusal(item_embeddings=npy_header((10**6, 1024))).message


def test_a_deeply_nested_request_is_refused_by_the_limits_name(service):
    response = service.http.post(
        "/v1/audits", content="[" * 10**5, headers={"Content-Type": "application/json"}
    )
    assert response.is_client_error and "RECAUDIT_MAX_JSON_DEPTH" in response.json()["detail"]


def test_brackets_inside_json_text_are_no_nesting(read):
    name = '\\"[{' * 100 + "\\"
    assert list(read(ratings=json.dumps([{"user": name, "item": name}])).item_ids) == [name]


def test_one_long_value_among_short_ones_is_counted_once(read):
    notes = pa.DictionaryArray.from_arrays(np.int32(np.arange(10**5) == 500), pa.array(["a", "x" * 1000]))
    assert len(read(ratings=lists_with(10**5, item=notes)).item_ids) == 2
