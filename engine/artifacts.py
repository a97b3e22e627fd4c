"""Directories of derived files, created atomically and verified by checksum."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import xxhash
from filelock import FileLock

_MANIFEST_FILE = "checksums.json"


class ArtifactStore:
    """The versions of one artifact, one directory each. Creating a version deletes the others."""

    def __init__(self, parent: Path, name: str) -> None:
        self._parent, self._name = parent, name

    def get_directory(self, version: str) -> Path:
        return self._parent / f"{self._name}-{version}"

    def list_directories(self) -> list[Path]:
        return sorted(self._parent.glob(f"{self._name}-*"), reverse=True)

    def acquire_lock(self) -> AbstractContextManager[object]:
        """Exclude every other writer, in any thread or process."""
        self._parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self._parent / f"{self._name}.lock")

    @contextmanager
    def create_version(self, version: str) -> Iterator[Path]:
        with create_directory_atomically(self.get_directory(version)) as temporary_directory:
            yield temporary_directory
        self.delete_versions(exclude=self.get_directory(version))

    def delete_versions(self, exclude: Path | None = None) -> None:
        """Also deletes a killed process's temporary directories. Open files stay readable until closed."""
        for directory in [*self.list_directories(), *self._parent.glob(f".{self._name}-*")]:
            if directory != exclude:
                shutil.rmtree(directory, ignore_errors=True)


def delete_other_artifacts(parent: Path, config_hashes: Collection[str]) -> None:
    """Delete the directories NAME-CONFIG_HASH-VERSION of an earlier encoder or format."""
    for directory in parent.glob("[a-z]*-*-*/"):
        if directory.name.split("-")[1] not in config_hashes:
            shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def create_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary directory, and rename it to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_directory = Path(tempfile.mkdtemp(dir=target.parent, prefix=f".{target.name}-"))
    try:
        yield temporary_directory
        checksums = _compute_checksums(temporary_directory, _compute_xxh3)
        (temporary_directory / _MANIFEST_FILE).write_text(json.dumps(checksums))
        if not verify_checksums(target):  # another process may have created it concurrently
            shutil.rmtree(target, ignore_errors=True)
            temporary_directory.rename(target)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def verify_checksums(directory: Path) -> bool:
    try:
        expected = json.loads((directory / _MANIFEST_FILE).read_bytes())
        is_crc32 = any(isinstance(checksum, int) for checksum in expected.values())  # from an earlier release
        return bool(expected == _compute_checksums(directory, _compute_crc32 if is_crc32 else _compute_xxh3))
    except OSError, ValueError, AttributeError:
        return False


def load_if_valid[T](directory: Path, load: Callable[[Path], T]) -> T | None:
    """Return `load(directory)`, or None if the directory is corrupt or is deleted concurrently."""
    try:
        return load(directory) if verify_checksums(directory) else None
    except Exception:
        if verify_checksums(directory):
            raise
        return None


def _compute_checksums(directory: Path, compute: Callable[[Path], int | str]) -> dict[str, int | str]:
    return {file.name: compute(file) for file in directory.iterdir() if file.name != _MANIFEST_FILE}


def _compute_xxh3(file: Path) -> str:
    """Five times as fast as CRC-32. Every start verifies the encoder and the index."""
    digest = xxhash.xxh3_64()
    for block in _read_blocks(file):
        digest.update(block)
    return digest.hexdigest()


def _compute_crc32(file: Path) -> int:
    checksum = 0
    for block in _read_blocks(file):
        checksum = zlib.crc32(block, checksum)
    return checksum


def _read_blocks(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while block := stream.read(1 << 18):
            yield block
