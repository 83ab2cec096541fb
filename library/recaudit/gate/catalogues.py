"""Whether two audits are of the same kind of thing at all."""

import re
from collections import Counter
from collections.abc import Iterable

from recaudit.gate.audited import Audited
from recaudit.report import outputs

LEAST_SHARED = 0.05
MOST_RENAMED = 0.9
COMMON = 0.05
ARTICLES = {"the", "a", "an"}


def catalogue_mismatch(current: Audited, baseline: Audited) -> str | None:
    """Why they cannot be compared. Unrelated catalogues often share ids, as both count from 1."""
    new, old = (side.table(outputs.ITEMS, ["item_id", "title"]) for side in (current, baseline))
    if new is None or old is None:
        return None
    both = old.merge(new, on="item_id", suffixes=("_old", "_new"))
    if len(both) < LEAST_SHARED * min(len(new), len(old)):
        return (
            f"They recommend different things: of {len(old):,} items before and {len(new):,} after, "
            f"{len(both):,} are in both."
        )
    titled = both.dropna()
    changed = titled[titled["title_old"] != titled["title_new"]]
    if len(changed) <= MOST_RENAMED * len(titled):
        return None
    before, after = (_marks(changed[side].astype(str)) for side in ("title_old", "title_new"))
    renamed = changed[[old.isdisjoint(new) for old, new in zip(before, after, strict=True)]]
    if len(renamed) > MOST_RENAMED * len(titled):
        item, was, now = (str(value)[:80] for value in renamed.iloc[0][["item_id", "title_old", "title_new"]])
        return (
            f"They recommend different things under the same ids: {len(renamed):,} of {len(titled):,} shared "
            f"ids have unrelated titles. Item {item} is “{was}” before and “{now}” after."
        )
    return None


def _marks(titles: Iterable[str]) -> list[set[str]]:
    """What a title keeps when it gains a year or loses its article: its words together, and the telling ones.

    Unrelated titles share years, and words that many others have, such as "Season".
    """
    split = [
        [
            word
            for word in re.findall(r"\w+", re.sub(r"\([^)]*\)", "", title) or title)
            if word not in ARTICLES
        ]
        for title in map(str.casefold, titles)
    ]
    counts = Counter(word for words in split for word in set(words))
    most = max(2, COMMON * len(split))
    return [
        {
            " ".join(words),
            *(word for word in words if len(word) > 3 and not word.isdigit() and counts[word] <= most),
        }
        for words in split
    ]
