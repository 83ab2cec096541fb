"""Compiles the kernels of a default audit ahead of the first one. `python -m` runs it too."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from recaudit.accessibility.solvers.exact import ExactSolver
from recaudit.accessibility.solvers.gram import gram_margins
from recaudit.accessibility.solvers.narrow import settle_stalled
from recaudit.accessibility.solvers.outcomes import new_nearest
from recaudit.core.kernels.panels import padded_rows
from recaudit.gate.audited import Audited
from recaudit.gate.comparison import compare
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.audit import run_audit
from recaudit.pipeline.options import Options

SIZE = 24


def compile_kernels() -> None:
    """Audits a tiny model. That takes a moment when the kernels are in the cache already."""
    random, ids = np.random.default_rng(0), list(range(SIZE))
    for precision in (np.float32, np.float64):
        items, users = random.normal(size=(2, SIZE, 4)).astype(precision)
        inputs = {
            "item_embeddings": items,
            "user_embeddings": users,
            "item_ids": ids,
            "user_ids": ids,
            "ratings": {user: random.choice(SIZE, 8, replace=False).tolist() for user in ids},
            "holdout": {user: [user] for user in ids},
            "items": {"item_id": ids, "genres": random.choice(["A", "B"], SIZE).tolist()},
        }
        with TemporaryDirectory(prefix="recaudit-") as folder:
            audited = Audited.in_folder(run_audit(as_sources(inputs), Options(), Path(folder)), Path(folder))
            compare(audited, audited)
    # Only near ties and wide vectors come to these.
    index, pairs = ExactSolver(items).index, np.array([[0, 1]], np.int64)
    settle_stalled(index, False, pairs, np.inf, new_nearest(index, pairs, False))
    gram_margins(padded_rows(np.eye(3)), pairs)


if __name__ == "__main__":
    compile_kernels()
