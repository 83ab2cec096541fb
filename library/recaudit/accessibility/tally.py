"""What the exact verdicts of all pairs add up to, gathered a batch at a time."""

from typing import IO

import numpy as np

from recaudit.core.arrays import Arrays, Bools, Floats, Ints, Sparse

FRAGILE_MARGIN = 0.01
EXAMPLES = 10
BLOCKERS = 3


class ExactTally:
    def __init__(self, popularity: Floats, positive: Bools, rival_count: int, scratch: IO[bytes]) -> None:
        """`popularity` and `positive` describe the pool. Margins wait for their median in `scratch`."""
        self._popularity, self._positive, self._scratch = popularity, positive, scratch
        self._blamed = Sparse((len(popularity), rival_count), dtype=np.int32)
        self.lost = np.zeros(len(popularity), np.int64)
        """Inaccessible pairs, by item."""
        self.examples: Ints = np.empty((0, 2), np.int64)
        """The most popular inaccessible pairs."""
        self.exact = self.fragile = self.multi_vector = 0

    def add(self, pairs: Ints, answer: Arrays) -> None:
        exact, blame = answer["exact"], answer["blame"]
        self.exact += int(np.count_nonzero(exact))
        self.multi_vector += int(np.count_nonzero(exact | np.logical_and(*self._positive[pairs.T])))
        self.lost += np.bincount(pairs[~exact].ravel(), minlength=len(self.lost))
        blamed = blame >= 0
        self._blamed += Sparse(
            (np.ones(blamed.sum(), np.int32), (pairs[blamed], blame[blamed])), self._blamed.shape
        )
        candidates = np.vstack([self.examples, pairs[~exact]])
        weights = np.multiply(*self._popularity[candidates.T])
        self.examples = candidates[np.argsort(-weights, kind="stable")[:EXAMPLES]]
        if "margin" in answer:
            self.fragile += int(np.count_nonzero(exact & (answer["margin"] < FRAGILE_MARGIN)))
            self._scratch.write(answer["margin"].tobytes())

    def median_margin(self) -> float:
        self._scratch.flush()
        return float(np.median(np.memmap(self._scratch, np.float64), overwrite_input=True))

    def blockers(self, item: int) -> list[tuple[int, int]]:
        """The rivals most often blamed for an item's lost pairs, each with the number of those pairs."""
        span = slice(*self._blamed.indptr[item : item + 2])
        rivals, counts = self._blamed.indices[span], self._blamed.data[span]
        return [(int(rivals[at]), int(counts[at])) for at in np.lexsort((rivals, -counts))[:BLOCKERS]]
