"""Uploads and audit outputs, in a folder or an S3 bucket, under keys that the service chooses."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO, cast

from recaudit.core.errors import InputError
from recaudit_service.platform.outages import StorageUnavailable, is_disk_full
from recaudit_service.platform.scratch import scratch_folder

BLOCK_BYTES = 8 * 2**20
PROBE_KEY = "scratch/probe"


class Storage(ABC):
    scratch_root: Path

    def scratch(self) -> AbstractContextManager[str]:
        """A local folder for files on their way in or out."""
        return scratch_folder(self.scratch_root)

    @abstractmethod
    def put(self, path: Path, key: str) -> None:
        """Moves a file from scratch into storage. It appears whole or not at all."""

    def put_working(self, path: Path, key: str) -> None:
        """As `put`, for a file whose reader checks it: a power cut may lose it, or part of it."""
        self.put(path, key)

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """A seekable stream. Raises `FileNotFoundError`."""

    @abstractmethod
    def local_path(self, key: str, scratch: Path) -> Path:
        """A path to read the file at, for as long as `scratch` lives. Raises `FileNotFoundError`."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def sizes(self, key: str) -> dict[str, int]:
        """Bytes by key, of a file or of everything under a prefix."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Removes a file, or everything under a prefix."""

    @abstractmethod
    def check(self) -> None:
        """Raises `StorageUnavailable` or `OSError` unless files can be stored, read and deleted."""


class FolderStorage(Storage):
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        # On the same file system, so that `put` is a rename.
        self.scratch_root = self._root / "scratch"

    def put(self, path: Path, key: str) -> None:
        _flush(path)
        self.put_working(path, key)
        # A power cut must not undo the rename once the database refers to the file.
        for folder in (self._root / key).parents[: key.count("/") + 1]:
            _flush(folder)

    def put_working(self, path: Path, key: str) -> None:
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)

    def open(self, key: str) -> BinaryIO:
        return (self._root / key).open("rb")

    def local_path(self, key: str, scratch: Path) -> Path:
        return (self._root / key).resolve(strict=True)

    def exists(self, key: str) -> bool:
        return (self._root / key).exists()

    def sizes(self, key: str) -> dict[str, int]:
        found = {}
        below = (Path(folder, name) for folder, _, names in os.walk(self._root / key) for name in names)
        for path in (self._root / key, *below):
            # Another process may be deleting.
            with suppress(FileNotFoundError):
                if path.is_file():
                    found[path.relative_to(self._root).as_posix()] = path.stat().st_size
        return found

    def delete(self, key: str) -> None:
        target = self._root / key
        with suppress(FileNotFoundError):
            if target.is_dir():
                shutil.rmtree(target)
            else:
                target.unlink()

    def check(self) -> None:
        self.scratch_root.mkdir(parents=True, exist_ok=True)
        # Files lie in KIND/PROJECT. A volume's lost+found is not the service's.
        kinds = [kind for kind in self._root.glob("*/") if kind.name not in ("scratch", "lost+found")]
        for folder in (self._root, *kinds, *(project for kind in kinds for project in kind.glob("prj_*/"))):
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK) and folder.exists():
                raise StorageUnavailable(f"The service may not read and write {folder}.")
        with TemporaryFile(dir=self.scratch_root, buffering=0) as probe:
            probe.write(b"probe")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class S3Storage(Storage):
    """The endpoint and the credentials come from the AWS SDK's usual settings."""

    def __init__(self, location: str) -> None:
        try:
            from s3fs import S3FileSystem  # type: ignore[import-untyped]
        except ImportError:
            raise InputError("missing_extra", "Storage on S3 needs recaudit's `s3` extra.") from None
        self._root = location.strip("/")
        self.scratch_root = Path(gettempdir(), f"recaudit-{os.getuid()}")
        self._files = S3FileSystem(
            skip_instance_cache=True,
            use_listings_cache=False,
            default_block_size=BLOCK_BYTES,
            max_concurrency=2,
            config_kwargs={"connect_timeout": 3, "read_timeout": 30, "retries": {"max_attempts": 1}},
        )
        self._files.retries = 2

    def put(self, path: Path, key: str) -> None:
        # S3 takes at most 10,000 parts.
        part_bytes = max(BLOCK_BYTES, path.stat().st_size // 9_000)
        with _reaching_s3(missing_is_outage=True):
            self._files.put_file(str(path), f"{self._root}/{key}", chunksize=part_bytes)
        path.unlink()

    def open(self, key: str) -> BinaryIO:
        with _reaching_s3():
            file = self._files.open(f"{self._root}/{key}")
            # Opening only asks for the size. A refusal to read must come before an answer has begun.
            if file.size:
                self._files.cat_file(file.path, start=0, end=1)
        # Each read is a request too.
        file.cache.fetcher = _reaching_s3()(file.cache.fetcher)
        return cast(BinaryIO, file)

    def local_path(self, key: str, scratch: Path) -> Path:
        path = scratch / key
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with _reaching_s3():
                self._files.get_file(f"{self._root}/{key}", str(path))
        return path

    def exists(self, key: str) -> bool:
        return bool(self.sizes(key))

    def sizes(self, key: str) -> dict[str, int]:
        with _reaching_s3():
            found = self._files.find(f"{self._root}/{key}", detail=True)
        return {path.removeprefix(f"{self._root}/"): entry["size"] for path, entry in found.items()}

    def delete(self, key: str) -> None:
        # One by one, because s3fs does not raise for the failures in a batch.
        for found in self.sizes(key):
            with _reaching_s3():
                self._files.rm_file(f"{self._root}/{found}")

    def check(self) -> None:
        bucket, _, prefix = self._root.partition("/")
        with _reaching_s3(missing_is_outage=True):
            self._files.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{prefix}/", MaxKeys=1)
            probe = f"{self._root}/{PROBE_KEY}"
            self._files.pipe_file(probe, b"probe")
            # Another process's check may have deleted it.
            with suppress(FileNotFoundError):
                self._files.cat_file(probe)
            self._files.rm_file(probe)


@contextmanager
def _reaching_s3(missing_is_outage: bool = False) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # s3fs, botocore and aiohttp each raise their own kinds.
        if is_disk_full(error) or (isinstance(error, FileNotFoundError) and not missing_is_outage):
            raise
        raise StorageUnavailable(f"{type(error).__name__}: {error}") from error


def open_storage(url: str) -> Storage:
    scheme, _, location = url.rpartition("://")
    if scheme == "s3":
        return S3Storage(location)
    if scheme not in ("", "file"):
        raise InputError("invalid_setting", "RECAUDIT_STORAGE_URL must be a folder or s3://BUCKET/PREFIX.")
    return FolderStorage(Path(location))
