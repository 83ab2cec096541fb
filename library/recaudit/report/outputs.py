"""Names of the files that an audit writes beside its report."""

PAIRS = "pairs.parquet"
PROBES = "probes.parquet"
ITEMS = "items.parquet"
USERS = "users.parquet"
REPORT = "report.json"
PROVER = "prover.npz"
ITEM_EMBEDDINGS = "item_embeddings.parquet"
USER_EMBEDDINGS = "user_embeddings.parquet"

ITEM_VECTORS = "item_vectors.npz"
"""Kept for comparisons, where interests come from vectors and there is no `PROVER` to hold them."""

DAYS, PLACES = "days.parquet", "places.parquet"
"""Of a window. They name a group by its place in the report's `groups`, so that they hold no label."""
EVERYONE = -1

HELD_OUT, HOLDOUT_SIZE, PROFILE_KEY = "held_out", "holdout_size", "profile_key"
"""Columns of `USERS`."""
ALL_ITEMS, LIST_LENGTHS = "all_items", "list_lengths"
"""Columns of `USERS` where a user may have several lists: all of them end to end, and the length of each."""
USER_DAYS, DAY_PREFIX = "days", "day:"
"""Columns of a window's `USERS`: the days on which a user had lists, and each value on those days."""
LIST_COLUMNS = ("items", HELD_OUT, ALL_ITEMS, USER_DAYS)
GROUP_PREFIX = "group:"
"""Starts the name of each column of `USERS` and `ITEMS` that holds group labels."""
COLUMN_PREFIX = "column:"
"""Starts the name of each column of `USERS` that is a column of the `users` input, kept for the search."""
