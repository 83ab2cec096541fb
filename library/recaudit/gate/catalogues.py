"""Whether two audits are of the same kind of thing at all."""

from recaudit.gate.audited import Audited
from recaudit.report import outputs

LEAST_SHARED = 0.05
MOST_RENAMED = 0.9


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
    before, after = (changed[side].astype(str).str.casefold() for side in ("title_old", "title_new"))
    # A title that has gained a year or lost its article still shares a word with what it was.
    renamed = changed[[_words(old).isdisjoint(_words(new)) for old, new in zip(before, after, strict=True)]]
    if len(renamed) > MOST_RENAMED * len(titled):
        item, was, now = (str(value)[:80] for value in renamed.iloc[0][["item_id", "title_old", "title_new"]])
        return (
            f"They recommend different things under the same ids: {len(renamed):,} of {len(titled):,} shared "
            f"ids have unrelated titles. Item {item} is “{was}” before and “{now}” after."
        )
    return None


def _words(title: str) -> set[str]:
    return {title, *(word for word in title.split() if len(word) > 3)}
