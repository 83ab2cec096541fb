"""Finds the cells of a sheet that the parser wrongly gives as blank: errors, and bare formulas."""

import re
import zipfile
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

NO_RESULT = "#NO-RESULT!"


def column_number(letters: bytes) -> int:
    """A is 1."""
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def odd_cells(path: Path, sheet: str) -> dict[tuple[int, int], str]:
    """Text by row and column, counted from 0: the error, or `NO_RESULT`."""
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        text = archive.read(_member(archive, book, sheet))
    if not re.search(rb'<(\w+:)?f[ >/]|\bt="e"', text):
        return {}
    errors, formulas = {}, {}
    for _, cell in ElementTree.iterparse(BytesIO(text)):
        if cell.tag.endswith("}row"):
            cell.clear()
        elif cell.tag.endswith("}c") and (place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
            key, value = (int(place[2]) - 1, column_number(place[1].encode()) - 1), cell.findtext("{*}v")
            if cell.get("t") == "e":
                errors[key] = "#N/A"
            elif cell.find("{*}f") is not None:
                formulas[key] = "text" if value == "" and cell.get("t") == "str" else value
    # XlsxWriter stores 0 for every formula, and asks for them to be worked out when the file is opened.
    are_stand_ins = b'fullCalcOnLoad="1"' in book and set(formulas.values()) == {"0"}
    return errors | {key: NO_RESULT for key, value in formulas.items() if are_stand_ins or not value}


def _member(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    entry = next(e for e in ElementTree.fromstring(book).iterfind(".//{*}sheet") if e.get("name") == sheet)
    link = next(value for name, value in entry.attrib.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(e.attrib["Target"] for e in links if e.get("Id") == link)
    wanted = (target[1:] if target.startswith("/") else f"xl/{target}").lower()
    return next(name for name in archive.namelist() if name.lower() == wanted)
