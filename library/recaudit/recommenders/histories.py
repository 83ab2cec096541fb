"""Lets a trained recommender answer probes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recaudit.core.arrays import Sparse
from recaudit.data.probes import Question
from recaudit.data.snapshot import Snapshot
from recaudit.recommenders.interface import HistoryScorer
from recaudit.recommenders.shortlist import tile_rows


def answer_questions(
    questions: Sequence[Question], snapshot: Snapshot, score: HistoryScorer
) -> list[Question]:
    """Lists leave out the history. Ties go to the lower item."""
    ids, answered, block = snapshot.item_ids.to_numpy(object), [], tile_rows(len(snapshot.item_ids), 64)
    for start in range(0, len(questions), block):
        some = questions[start : start + block]
        rows = np.repeat(np.arange(len(some)), [len(each.history) for each in some])
        columns = snapshot.item_ids.get_indexer([id_ for each in some for id_ in each.history])
        liked = rows[columns >= 0], columns[columns >= 0]
        scores = np.array(score(Sparse((np.ones(len(liked[0])), liked), (len(some), len(ids)))), np.float64)
        scores[liked] = scores[:, ~snapshot.catalog] = np.nan
        for question, own in zip(some, np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf), strict=True):
            lowest = np.partition(own, -min(question.k, len(own)))[-min(question.k, len(own))]
            best = np.flatnonzero((own >= lowest) & (own > -np.inf))
            best = best[np.argsort(-own[best], kind="stable")[: question.k]]
            answered.append(replace(question, answer=list(ids[best])))
    return answered
