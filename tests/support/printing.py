"""Faults of layout in a printed report, found in the PDF itself."""

import io
from itertools import combinations

import pdfplumber

MARK = """() => document.querySelectorAll("figure").forEach((figure, n) => {
  figure.querySelector("h3").prepend(`[${n}] `);
  const end = Object.assign(document.createElement("span"), { textContent: `[/${n}]` });
  (figure.querySelector("svg, table") ?? figure.lastElementChild).after(end);
})"""
SHARED_AREA = 0.3


def printing_faults(page, paper):
    """Words that lie on other words, and figures whose title and end are on different pages."""
    page.evaluate(MARK)
    with pdfplumber.open(io.BytesIO(page.pdf(format=paper))) as document:
        sheets = [sheet.extract_words(use_text_flow=True) for sheet in document.pages]
    faults = [
        f"page {number}: “{one['text']}” lies on “{other['text']}”"
        for number, words in enumerate(sheets, 1)
        for one, other in combinations(words, 2)
        if _overlap(one, other)
    ]
    sheet_of = {word["text"]: number for number, words in enumerate(sheets, 1) for word in words}
    figures = range(page.locator("figure").count())
    return faults + [f"figure {n} is split" for n in figures if sheet_of[f"[{n}]"] != sheet_of[f"[/{n}]"]]


def _overlap(one, other):
    across = min(one["x1"], other["x1"]) - max(one["x0"], other["x0"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    least = min(word["width"] * word["height"] for word in (one, other))
    return across > 0 and down > 0 and across * down > SHARED_AREA * least
