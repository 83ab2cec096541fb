"""Takes a remedy out of the report: the lists that it gives, for every user."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, overload

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from recaudit.core.errors import InputError
from recaudit.core.progress import Progress, no_progress
from recaudit.inputs.formats.sources import Sources, as_sources
from recaudit.inputs.given import by_role
from recaudit.pipeline.audit import check_request
from recaudit.pipeline.engines.local import Engine
from recaudit.pipeline.engines.spark import engine_for
from recaudit.pipeline.options import Options, parse_options
from recaudit.pipeline.planning.models import trains_a_stand_in
from recaudit.pipeline.reading import read_dataset
from recaudit.pipeline.reranking import Reranked, chosen_remedy, rerank_partitions, with_remedy
from recaudit.remedies.options import Refit
from recaudit.report import outputs

Place = str | os.PathLike[str]
WRITERS = {".parquet": parquet.ParquetWriter, ".csv": csv.CSVWriter}


@overload
def rerank(*, remedy: str | dict[str, Any], strength: float, output: Place, **inputs: Any) -> Path: ...
@overload
def rerank(
    *, remedy: str | dict[str, Any], strength: float, output: None = None, **inputs: Any
) -> pd.DataFrame: ...
def rerank(
    *,
    remedy: str | dict[str, Any],
    strength: float,
    options: Options | Mapping[str, Any] | None = None,
    output: Place | None = None,
    embeddings_dir: Place | None = None,
    spark: str | None = None,
    progress: Progress | None = None,
    **inputs: Any,
) -> pd.DataFrame | Path:
    """The remedied lists, as rows of `user_id`, `item_id` and `rank`, with any column of `split_by`.

    Give it the inputs and `options` of the audit, and the lists are the ones that the audit measured. With
    `output`, a Parquet or CSV file, they are written a part at a time, and its path is returned. For
    `multi_vector`, `embeddings_dir` gets the new user vectors and the item vectors that they score against.
    """
    settings, sources = parse_options(options), as_sources(by_role(inputs))
    if "impressions" in sources:
        raise InputError("remedy_not_possible", "A log shows what was served, and cannot be re-ranked.")
    chosen = chosen_remedy(remedy, strength, settings)
    settings, places = with_remedy(settings, chosen), {} if output is None else {"lists": Path(output)}
    if embeddings_dir is not None:
        if not isinstance(chosen, Refit):
            raise InputError("invalid_output", f"{chosen.name} changes lists only, and has no embeddings.")
        (folder := Path(embeddings_dir)).mkdir(parents=True, exist_ok=True)
        places |= {"users": folder / outputs.USER_EMBEDDINGS, "items": folder / outputs.ITEM_EMBEDDINGS}
    _check_places(list(places.values()), sources)
    check_request(sources, settings)
    is_whole = trains_a_stand_in(sources, settings)
    with (
        TemporaryDirectory(prefix="recaudit-") as scratch,
        engine_for(sources, spark, Engine()) as (sources, engine),
        read_dataset(sources, settings, engine, progress or no_progress, is_whole=is_whole) as read,
    ):
        parts = rerank_partitions(*read, settings, chosen, "users" in places, Path(scratch))
        held = _write(parts, places)
    return pa.concat_tables(held).to_pandas() if output is None else Path(output)


def _check_places(places: list[Path], sources: Sources) -> None:
    """Before the work, which may take an hour."""
    taken = {
        part.data.resolve() for parts in sources.values() for part in parts if isinstance(part.data, Path)
    }
    for place in places:
        if place.suffix.lower() not in WRITERS or place.is_dir():
            raise InputError("invalid_output", f"{place} must be a file that ends in .parquet or .csv.")
        if not place.parent.is_dir():
            raise InputError("invalid_output", f"There is no folder {place.parent} to write {place.name} in.")
        if place.resolve() in taken:
            raise InputError(
                "invalid_output", f"{place} is an input or another output. Choose another place."
            )
        taken.add(place.resolve())


def _write(parts: Iterable[Reranked], places: dict[str, Path]) -> list[pa.Table]:
    """Returns the lists if they have no place."""
    held, writers = list[pa.Table](), dict[str, Any]()
    with_items = set[int]()
    with ExitStack() as stack:
        for part in parts:
            held += [] if "lists" in places else [part.lists]
            for name, place in places.items():
                table = getattr(part, name)
                if name not in writers:
                    writers[name] = stack.enter_context(_writer(place, table.schema))
                elif name == "items" and part.segment in with_items:
                    continue
                writers[name].write_table(table)
            with_items.add(part.segment)
    return held


@contextmanager
def _writer(place: Path, schema: pa.Schema) -> Iterator[Any]:
    """The file appears only once it is whole, so that half the users' lists are never shipped."""
    with TemporaryDirectory(prefix=".recaudit-", dir=place.parent) as folder:
        with WRITERS[place.suffix.lower()](unfinished := Path(folder) / place.name, schema) as writer:
            yield writer
        unfinished.replace(place)
