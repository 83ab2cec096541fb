"""Every pair of goodbooks at all three levels, through the API. Few dimensions keep it to minutes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.embeddings import goodbooks, trained
from benchmarks.harness import Figure, real_data
from benchmarks.served_audits import timed_audit, warm_service, write_vectors
from recaudit.core.cores import thread_count

BY_NAME_ONLY = True
DIMENSIONS = 8


def run(scale: float) -> Iterator[Figure]:
    (_, users, books), (user_vectors, item_vectors) = goodbooks(), trained("explicit ALS", DIMENSIONS)
    pool = "all" if scale >= 1 else int(len(books) * scale**0.5)
    with TemporaryDirectory() as scratch, warm_service(threads=thread_count()) as service:
        files = {
            "ratings": real_data("goodbooks") / "ratings.csv",
            "user_embeddings": write_vectors(Path(scratch, "users.parquet"), users, user_vectors),
            "item_embeddings": write_vectors(Path(scratch, "items.parquet"), books, item_vectors),
        }
        audit = timed_audit(service, files, {"accessibility": {"items": pool}})
    work = f"{audit.report['accessibility']['pairs']:,} pairs, d = {DIMENSIONS}"
    yield Figure(work, audit.seconds, "s")
    yield Figure(f"{work}, peak memory", audit.peak_gib, "GiB")
