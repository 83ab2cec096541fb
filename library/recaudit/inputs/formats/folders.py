"""Chooses a role's files in a zip or under a remote prefix, as the client does in a folder."""

from functools import partial

from recaudit.core.limits import check_limit
from recaudit_client import folders
from recaudit_client.folders import is_named_for

__all__ = ["choose_files", "is_named_for"]

choose_files = partial(folders.choose_files, check_size=partial(check_limit, "max_unpacked_bytes"))
