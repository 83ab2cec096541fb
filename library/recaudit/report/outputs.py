"""Names of the files that an audit writes beside its report."""

PAIRS = "pairs.parquet"
ITEMS = "items.parquet"
USERS = "users.parquet"
REPORT = "report.json"
PROVER = "prover.npz"
ITEM_EMBEDDINGS = "item_embeddings.parquet"
USER_EMBEDDINGS = "user_embeddings.parquet"

GROUP_PREFIX = "group:"
"""Starts the name of each column of `USERS` that holds group labels."""
COLUMN_PREFIX = "column:"
"""Starts the name of each column of `USERS` that is a column of the `users` input, kept for the search."""
