"""What it takes to get the same report again."""

from importlib.metadata import version
from importlib.util import find_spec

from recaudit.core.build import BUILD
from recaudit.pipeline.aligning.dataset import Dataset
from recaudit.pipeline.options import Options
from recaudit.report.provenance import Provenance

LIBRARIES = ("recaudit", "numpy", "scipy", "numba", "implicit", "gensim")


def provenance_of(dataset: Dataset, options: Options) -> Provenance:
    return dataset.provenance | {
        "options": options.model_dump(mode="json") | {"feedback": dataset.feedback},
        "seed": options.seed,
        "versions": {name: version(name) for name in LIBRARIES if find_spec(name)},
        "build": BUILD,
    }
