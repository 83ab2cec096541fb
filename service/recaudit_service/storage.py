"""Uploads and audit outputs, under keys that the service chooses."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO


class Storage:
    def __init__(self, url: str) -> None:
        self._root = Path(url.removeprefix("file://")).resolve()

    def scratch(self) -> TemporaryDirectory[str]:
        """A local folder for files on their way in or out."""
        parent = self._root / "scratch"
        parent.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(dir=parent)

    def put(self, path: Path, key: str) -> None:
        """Moves a file from scratch into storage. It appears whole or not at all."""
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        with path.open("rb") as file:
            os.fsync(file.fileno())
        path.replace(target)

    def open(self, key: str) -> BinaryIO:
        """A seekable stream. Raises `FileNotFoundError`."""
        return (self._root / key).open("rb")

    def local_path(self, key: str, scratch: Path) -> Path:
        """A path to read the file at, for as long as `scratch` lives."""
        return self._root / key

    def exists(self, key: str) -> bool:
        return (self._root / key).exists()

    def delete(self, key: str) -> None:
        """Removes a file, or everything under a prefix."""
        target = self._root / key
        if target.is_dir():
            shutil.rmtree(target, ignore_errors=True)
        else:
            target.unlink(missing_ok=True)
