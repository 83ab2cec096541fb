"""The checks and warnings that need all users, made from the partitions' census."""

import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.inputs.alignment.cross_checks import check_overlaps, overlaps_of
from recaudit.inputs.alignment.matching import check_counts_not_swapped, check_fits_not_swapped, shared
from recaudit.inputs.columns.ids import union
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.read import Inputs
from recaudit.pipeline.aligning.labels import ListLabel
from recaudit.pipeline.aligning.outline import LISTING_ROLES, Outline
from recaudit.pipeline.aligning.partition import WHOLE, Census, Largest
from recaudit.pipeline.aligning.vectors import check_vectors_fit_ratings
from recaudit.pipeline.options import Options
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.report.provenance import NOT_SIGNED_UP, IdMatch

MOST_LOST_CLICKS, MOST_REPEATS, MOST_UNKNOWN_CLICKS = 0.1, 0.02, 0.02
COUNTED = {
    "items_outside_segment": "Listed items outside the catalogue of the user's segment were left out.",
    "users_in_several_segments": (
        "Some users are in several segments. They count in each, and overall by their mean."
    ),
}


def check_inputs(
    read: Inputs, ledgers: dict[str, Ledger], outline: Outline, census: Census, options: Options, notes: Notes
) -> list[IdMatch]:
    """Also completes each role's account."""
    for role, dropped in census.dropped.items():
        read.readings[role].dropped.update(dropped)
    for (role, code, message), count in census.warnings.items():
        read.readings[role].warn(code, count.value if isinstance(count, Largest) else count, message)
    for role in ledgers.keys() & LISTING_ROLES:
        message = "Listed items outside the catalogue were left out."
        read.readings[role].warn("unknown_items", census.unknown_items.nnz, message)
    _check_arrays(read, ledgers, outline, census, options)
    overlaps = overlaps_of("item", outline.items, read.items) | census.overlaps
    refuses = options.on_id_mismatch == "refuse"
    matches = check_overlaps(overlaps, outline.items, refuses, bool(census.not_signed_up), notes)
    _note_holdout(census, options.exclude_seen and "ratings" in ledgers, notes)
    if not outline.snapshot.catalog.any() and outline.items:
        raise InputError(
            "empty_catalog", "No row of items is eligible." if read.items else "Every list is empty."
        )
    for code, message in COUNTED.items():
        notes.warn(code, census.counts.get(code, 0), message)
    if census.vectors and census.vectors.sample and not options.ignore_own_model:
        has_lists = "recommendations" in ledgers
        check_vectors_fit_ratings(census.vectors.sample, outline.snapshot, has_lists, options, notes)
    if log := ledgers.get("impressions"):
        _note_log(log, read.readings["impressions"], notes)
        _doubt_clicks(log, read.readings["impressions"], census, notes)
    return matches


def _note_holdout(census: Census, excludes_seen: bool, notes: Notes) -> None:
    counts, seen = census.counts, census.counts.get("holdout_in_ratings", 0)
    outcome = "and are no hits" if excludes_seen else "so accuracy is not measured on unseen items alone"
    notes.warn("holdout_in_ratings", seen, f"Some held-out interactions are in the ratings too, {outcome}.")
    if excludes_seen and 2 * seen > counts.get("held_out", 0):
        message = (
            "Most of the holdout is in the ratings too, so the model may have been trained on it. Send only "
            "the training rows as ratings or, if lists may suggest items again, set options.exclude_seen "
            "to false."
        )
        notes.warn("holdout_leaked", seen, message)
    message = "Users who are only in the holdout had not signed up, and were left out."
    notes.warn(NOT_SIGNED_UP, census.not_signed_up, message)


def known_items(outline: Outline) -> tuple[pa.Array, pa.Array]:
    """Those with vectors, and those that are rated or described."""
    items = outline.items
    return items.get("item_embeddings", union([])), items.get("ratings", items.get("items", union([])))


def _check_arrays(
    read: Inputs, ledgers: dict[str, Ledger], outline: Outline, census: Census, options: Options
) -> None:
    """Finds arrays that came in each other's place, or that lack ids."""
    (item_rows, items), given = known_items(outline), read.row_ids.given
    user_rows, users, *both = census.vectors.fits.tolist() if census.vectors else (0, 0)
    are_known = bool(user_rows and users and read.item_embeddings and len(items))
    if are_known and ledgers["user_embeddings"].is_matrix and not given:
        check_counts_not_swapped(user_rows, len(item_rows), users, len(items))
    if not options.row_number_ids:
        _check_row_numbers(read, ledgers)
    for side in given.keys() - read.row_ids.matrix_sides:
        if len(read.readings) > 1 and f"{side}_embeddings" not in read.readings:
            message = (
                f"{side}_ids names the rows of an array, and none came. It is no substitute for {side}s."
            )
            read.readings[f"{side}_ids"].warn("unused_ids", 1, message)
    if are_known and options.on_id_mismatch == "refuse":
        check_fits_not_swapped(
            [user_rows, len(item_rows), users, len(items)], [*both, shared(item_rows, items)]
        )


def _check_row_numbers(read: Inputs, ledgers: dict[str, Ledger]) -> None:
    """Row numbers would "match" most small integer ids and align none, so they must be asked for."""
    has_ids = (
        read.items
        or read.row_ids.given
        or any(rows and rows.ids is not None for rows in (read.item_embeddings, read.item_biases))
        or any(role in ("users", *LISTING_ROLES) or not ledger.is_matrix for role, ledger in ledgers.items())
    )
    sizes: dict[str, tuple[str, int]] = {}
    for name, side, size in read.row_ids.numbered:
        if has_ids:
            raise InputError(
                "missing_ids",
                f"{name} has no {side} ids, and its row numbers need not be the ids of the other inputs. "
                f"Send {side}_ids with one id a line in the order of the rows or, if row 0 is id 0 and so "
                "on, set options.row_number_ids.",
            )
        other, other_size = sizes.setdefault(side, (name, size))
        if size != other_size:
            raise InputError(
                "id_count",
                f"{other} has {other_size:,} {side}s but {name} has {size:,}. Are the files swapped, is the "
                "matrix transposed, or is a row padding? If their numbers do "
                "agree, set options.row_number_ids.",
            )


def check_segments(
    segment: ListLabel, ledgers: dict[str, Ledger], outline: Outline, census: Census, notes: Notes
) -> None:
    """Every role that has the column must have rows for each segment with users."""
    if not census.measured[WHOLE]:
        raise InputError("missing_input", "options.split_by needs users who have lists, vectors or ratings.")
    having = {"items": set(outline.segments)} if outline.has_offers else {}
    for role in ("ratings", "holdout"):
        if role in ledgers and (spellings := ledgers[role].spellings.get(segment.key)):
            having[role] = set(segment.numbers_of(spellings.labels).tolist())
    for number in sorted(census.measured.keys() - {WHOLE, segment.blank}):
        label = segment.names[number]
        for role in (role for role, numbers in having.items() if number not in numbers):
            message = f"{role} has the column {segment.key!r}, but no row for the segment {label!r}."
            raise InputError("empty_input", f"{message} Add some, or leave it out with options.where.")
        if not outline.catalog_of(number).any():
            raise InputError("empty_catalog", f"No row of items is eligible in the segment {label!r}.")
    message = f"No items table has the column {segment.key!r}, so all segments share one catalogue."
    notes.warn("shared_catalog", outline.snapshot.catalog_known and not outline.has_offers, message)


def _doubt_clicks(ledger: Ledger, reading: Reading, census: Census, notes: Notes) -> None:
    layout, repeats = ledger.layout, census.counts.get("repeated_impressions", 0)
    lost, blank = (
        sum(count for (code, _), count in reading.warnings.items() if code == wanted)
        for wanted in ("clicks_not_listed", "blank_clicks")
    )
    if lost > MOST_LOST_CLICKS * (clicks := lost + census.counts.get("clicks", 0)):
        message = (
            f"{lost:,} of {clicks:,} clicks belong to no impression. A click needs the user, item and "
            "any request id of its impression, written alike."
        )
        notes.warn("clicks_unmatched", lost, message)
    settled = 'If they were not clicked, set options.accept_doubts to ["clicks_unknown"].'
    if ledger.log and ledger.log.says_unclicked:
        message = f"Some impressions have a click of 0, and {blank:,} have a blank one. {settled}"
        notes.warn("clicks_unknown", blank * (blank > MOST_UNKNOWN_CLICKS * ledger.rows_kept), message)
    elif "clicked" in layout.has and not clicks:
        message = f"No impression has a click, or a 0 for none, so the clicks may be missing. {settled}"
        notes.warn("clicks_unknown", ledger.rows_kept, message)
    is_unclear = "clicked" in layout.has and "request" not in layout.has and not layout.are_alone
    if is_unclear and repeats > MOST_REPEATS * ledger.rows_kept:
        message = (
            f"{repeats:,} rows of impressions repeat a user, time, position and item. If they were shown "
            f"again, name a request_id in {reading.option('columns')}. If they were only delivered twice, "
            'set options.accept_doubts to ["repeated_impressions"].'
        )
        notes.warn("repeated_impressions", repeats, message)


def _note_log(ledger: Ledger, reading: Reading, notes: Notes) -> None:
    (has, named, are_lists, are_alone), facts = ledger.layout, ledger.log
    assert facts
    message = "No ratings came, so profiles are the clicks of the equal period before the window."
    notes.warn("profiles_from_clicks", facts.clicks, message)
    what = "request" if "request" in has or are_lists else "row"
    reading.warn(
        "no_user_ids",
        "user" not in has,
        f"impressions has no user ids, so each {what} stands alone and counts as a user. Intervals are too "
        "narrow if many come from the same people, and what needs a profile is skipped.",
    )
    if are_lists or ("user" not in has and are_alone):
        return
    message = "impressions has no request, time or position, so each row is a list of its own."
    reading.warn("rows_alone", are_alone, message)
    message = "impressions has no position, so the rows of a list were taken in the order of the file."
    reading.warn("assumed_order", not are_alone and "position" not in has, message)
    if "request" not in has and not are_alone:
        keys = ["user", *["time"] * ("time" in has), *named, *facts.context]
        message = f"impressions has no request_id, so a list is the rows that share {quoted(keys, 20)}."
        reading.warn("assumed_lists", 1, f"{message} To go without a column, see {reading.option('ignore')}.")
