"""What every chart shares: size, colours, and the way to SVG.

Uploaded text reaches a chart only as the value of a text mark. It is never a field name, a key of a scale or
part of an expression, so no title can change what is drawn, and two alike never merge.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from os.path import commonprefix
from typing import Any
from unicodedata import combining, east_asian_width

import altair as alt
import vl_convert
from markupsafe import Markup

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
INK, MUTED, GREY, FAINT = "#1a2433", "#556174", "#98a2b3", "#e6e9ef"
DASHED = [4, 3]
WIDTH = 372
"""A phone of 375 pixels has 343 for it, which keeps text of 12 pixels above 11."""
ROW = 24
LEAST_SPAN = 0.1
"""An axis that hugged the values would make a trifling difference look large."""

# Layout is measured with Liberation Sans, whose letters are as wide as Arial's.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_TAG = re.compile(r"<[^>]+>")
# Repeats of what the outer element says, and digits past a hundredth of a pixel: half of a chart's bytes.
_NEEDLESS = re.compile(rf' font-family="{_FONT}"| aria-hidden="true"|(?<=\.\d\d)\d+')
_TEXT = {"labelColor": MUTED, "titleColor": MUTED, "labelFontSize": 12, "titleFontSize": 12}
_THEME = {
    "font": _FONT,
    "background": None,
    "view": {"stroke": None},
    "mark": {"aria": False},
    "text": {"color": INK, "fontSize": 12},
    "axis": _TEXT
    | {
        "aria": False,
        "domain": False,
        "ticks": False,
        "gridColor": FAINT,
        "labelPadding": 6,
        "labelOverlap": True,
        "labelSeparation": 8,
        "tickCount": 5,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "legend": _TEXT
    | {"aria": False, "orient": "top", "title": None, "offset": 10, "labelColor": INK, "columnPadding": 18},
}


def chart_of(rows: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart({"values": rows})


def fitted(text: str, pixels: int) -> str:
    """Cuts a label to about this width. Vega's `limit` takes seconds on scripts that it has no font for."""
    room = sum(width <= pixels for width in accumulate(map(_width, text[:pixels])))
    return text if room == len(text) else text[: max(room - 2, 1)] + "…"


def width_of(text: str) -> float:
    return sum(map(_width, text))


def _width(char: str) -> float:
    if combining(char):
        return 0
    if east_asian_width(char) in "WF" or char in "MW":
        return 12
    if char in "mw" or char.isupper() or not char.isascii():
        return 9
    return 3.6 if char in " ,.:()fijlrt" else 6.7


def fitted_apart(texts: list[str], pixels: int) -> list[str]:
    """Like `fitted`, but labels that would be cut to the same text show where they differ."""
    labels = {text: fitted(text, pixels) for text in texts}
    for label in set(labels.values()):
        alike = [text for text in labels if labels[text] == label]
        if len(alike) > 1:
            start = len(commonprefix(alike))  # noqa: RUF071
            start = max(alike[0].rfind(" ", 0, start) + 1, start - 6)
            ends = [
                fitted(f"{fitted(label, pixels // 2).rstrip('…')}…{text[start:]}", pixels) for text in alike
            ]
            if len(set(ends)) < len(ends):
                ends = [fitted(f"{number}. {text}", pixels) for number, text in enumerate(alike, 1)]
            labels.update(zip(alike, ends, strict=True))
    return [labels[text] for text in texts]


def scale_over(values: Iterable[float | None], least: float = LEAST_SPAN, **scale: Any) -> alt.Scale:
    """A scale that holds all the values, and is at least `least` long."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    slack = max(0, least - (high - low)) / 2
    # Widening never takes a scale across 0 or 1, which most metrics cannot pass.
    start = max(low - slack, 0) if low >= 0 else low - slack
    start = min(start, 1 - least) if high <= 1 else start
    return alt.Scale(domain=[start, max(high, start + least)], zero=False, **scale)


def line_position(count: int) -> alt.Y:
    """Places each datum on the line that its `line` numbers, from the top."""
    return alt.Y("line:Q", axis=None, scale=alt.Scale(domain=[count - 0.5, -0.5], nice=False))


def svg(
    layers: list[Any],
    description: str,
    *,
    height: int,
    width: int = WIDTH,
    left: int = 56,
    right: int = 14,
    top: int = 8,
    bottom: int = 44,
) -> Markup:
    """`height` is the plot's and `width` the whole picture's, so that all charts scale alike."""
    spec = alt.layer(*layers).to_dict(validate=False) | {
        "width": width - left - right,
        "height": height,
        "padding": {"left": left, "right": right, "top": top, "bottom": bottom},
        "autosize": "none",
        "config": _THEME,
    }
    opening = Markup('<svg role="img" aria-label="{}" font-family="{}" ').format(description, _FONT)
    return opening + Markup(_draw(json.dumps(spec)).removeprefix("<svg "))


@lru_cache(maxsize=128)
def _draw(spec: str) -> str:
    drawn = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    return _TAG.sub(lambda tag: _NEEDLESS.sub("", tag[0]), drawn)
