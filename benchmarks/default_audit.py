"""Default audits on a warm worker: goodbooks with 64-dimensional embeddings, and MovieLens' ratings alone."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.embeddings import KINDS, goodbooks, trained
from benchmarks.harness import Figure, real_data
from benchmarks.served_audits import timed_audit, warm_service, write_vectors
from recaudit.core.cores import thread_count


def write_goodbooks(folder: Path, kind: str) -> dict[str, Path]:
    data, (_, users, books) = real_data("goodbooks"), goodbooks()
    titles = pd.read_csv(data / "books.csv", usecols=["book_id", "title"])
    titles.merge(pd.read_csv(data / "genres.csv")[["book_id", "genres"]]).to_csv(
        folder / "items.csv", index=False
    )
    user_vectors, item_vectors = trained(kind, 64)
    return {
        "ratings": data / "ratings.csv",
        "items": folder / "items.csv",
        "user_embeddings": write_vectors(folder / "users.parquet", users, user_vectors),
        "item_embeddings": write_vectors(folder / "items.parquet", books, item_vectors),
    }


def run(scale: float) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch, warm_service(threads=thread_count()) as service:

        def median_seconds(files: dict[str, Path]) -> float:
            runs = range(max(1, round(3 * scale)))
            return statistics.median(timed_audit(service, files).seconds for _ in runs)

        for kind in KINDS[:2]:
            files = write_goodbooks(Path(scratch), kind)
            yield Figure(f"Default audit of goodbooks, {kind}", median_seconds(files), "s", at_most=15)
        films = real_data("ml-latest-small")
        files = {"ratings": films / "ratings.csv", "items": films / "movies.csv"}
        yield Figure("Default audit of ml-latest-small, ratings alone", median_seconds(files), "s")
