"""What it takes to get the same report again."""

from importlib.metadata import version
from importlib.util import find_spec

from recaudit.data.snapshot import Snapshot
from recaudit.pipeline.options import Options
from recaudit.report.provenance import Provenance

LIBRARIES = ("recaudit", "numpy", "scipy", "numba", "implicit", "gensim")


def provenance_of(snapshot: Snapshot, options: Options) -> Provenance:
    feedback = "explicit" if snapshot.explicit else "implicit"
    return {
        "inputs": snapshot.provenance,
        "reading": snapshot.reading,
        "id_matches": snapshot.id_matches,
        "options": options.model_dump(mode="json")
        | {"feedback": None if snapshot.ratings is None else feedback},
        "seed": options.seed,
        "versions": {name: version(name) for name in LIBRARIES if find_spec(name)},
    }
