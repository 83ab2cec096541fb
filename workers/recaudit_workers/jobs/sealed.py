"""Python objects that workers pass each other through storage.

Loading a pickle runs code, so each carries a signature under a key that only the database holds. Someone who
can write to the bucket can then fail an audit, and no more.
"""

import hmac
import pickle
from pathlib import Path
from typing import Any

from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.storage import Storage

SIGNATURE_BYTES = 32


def save_sealed(storage: Storage, key: str, value: Any, seal: str) -> None:
    content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with storage.scratch() as scratch:
        with (path := Path(scratch, "sealed")).open("wb") as file:
            file.writelines([_signature(key, content, seal), content])
        storage.put(path, key)


def load_sealed(storage: Storage, key: str, seal: str) -> Any:
    with storage.open(key) as file:
        signature, content = file.read(SIGNATURE_BYTES), file.read()
    if not hmac.compare_digest(signature, _signature(key, content, seal)):
        raise ApiError(
            500, "file_damaged", "A working file of the audit was changed in storage. Run it again."
        )
    return pickle.loads(content)


def _signature(key: str, content: bytes, seal: str) -> bytes:
    signer = hmac.new(f"{seal} {key}".encode(), digestmod="sha256")
    signer.update(content)
    return signer.digest()
