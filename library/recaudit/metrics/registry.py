"""What each metric means, and which way is better."""

from typing import Literal

from recaudit.report.schema import Record, Subject

Direction = Literal["lower", "higher", "zero"]


class MetricDefinition(Record):
    name: str
    subject: Subject
    better: Direction
    description: str


_MEANINGS: dict[tuple[Subject, Direction], dict[str, str]] = {
    ("pairs", "higher"): {
        "accessibility_exact": "Share of pool pairs that some user vector could get as its top 2, by proof.",
        "accessibility_fold_in": "Share of pool pairs that a user who likes just those two would get.",
        "accessibility_observed": "Share of pool pairs that are some real user's top 2.",
        "accessibility_multi_vector": "Least share of pool pairs that a user with two vectors could get.",
        "accessibility_exact_catalog": "The exact share among all catalogue items, from sampled pairs.",
        "accessibility_fold_in_catalog": "The fold-in share among all catalogue items, from sampled pairs.",
        "accessibility_margin": "Median distance between a pair and its rivals, over the mean vector length.",
    },
    ("pairs", "lower"): {
        "accessibility_fragile": "Share of pool pairs that are accessible with a margin under 0.01.",
    },
    ("items", "higher"): {
        "item_accessibility": "Share of pool items that some user vector could rank first.",
        "item_observed": "Share of pool items that some real user ranks first.",
        "coverage": "Share of the catalogue that is on at least one list.",
        "exposure_ratio": "An item group's share of rank-weighted exposure over its share of ratings.",
    },
    ("items", "lower"): {
        "gini": "Inequality of how often catalogue items are listed: 0 equal, 1 all on one item.",
    },
    ("users", "lower"): {
        "stereotyping": "How much narrower lists are than likes: 0 just as mixed, 1 a single interest.",
        "blocked_interest_pairs": "Mean share of a user's pairs of liked pool items that fail fold-in.",
        "miscalibration": "Mean Jensen-Shannon divergence between liked and listed category shares.",
        "gap_profile": "Mean popularity of the items that users rated.",
        "gap_recommended": "Mean popularity of the items that users are shown.",
    },
    ("users", "zero"): {
        "amplification": "Share of the group's signature category in its lists, less that in its likes.",
        "delta_gap": "Relative change in popularity from rated to listed items.",
    },
    ("users", "higher"): {
        "long_tail_share": "Mean share of a list outside the most popular fifth of the catalogue.",
        "novelty": "Mean −log2 popularity of listed items.",
        "precision": "Mean share of the k ranks that hold a held-out item.",
        "recall": "Mean share of a user's held-out items that are listed.",
        "ndcg": "Mean rank-discounted hits on held-out items, over the best possible.",
    },
}

DEFINITIONS = {
    name: MetricDefinition(name=name, subject=subject, better=better, description=description)
    for (subject, better), meanings in _MEANINGS.items()
    for name, description in meanings.items()
}
