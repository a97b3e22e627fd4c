"""ZIP archives, such as the exports of QnA Maker and Custom Question Answering."""

import errno
import re
import shutil
import zlib
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from askwell.engine.errors import StorageError
from askwell.engine.importer.results import UnreadableFileError
from askwell.engine.text.formatting import format_excerpt

MAX_MEMBERS = 5000
MAX_MEGABYTES = 250  # both compressed and uncompressed
_ENCRYPTED_FLAG = 0x1
_MAX_PATH_DEPTH = 12
_MAX_FILE_NAME_LENGTH = 60  # at four bytes per character, below the 255-byte file name limit


def create_output_directory(display_name: str) -> TemporaryDirectory[str]:
    try:
        return TemporaryDirectory()
    except OSError as error:
        raise _build_storage_error(display_name, error) from None


def extract_members(
    path: Path, display_name: str, output_directory: Path, should_extract: Callable[[PurePosixPath], bool]
) -> list[tuple[PurePosixPath, Path | None]]:
    """Return each member's name with its copy in `output_directory`, or with None if it is excluded."""
    try:
        _check_size(path.stat().st_size)
        with ZipFile(path) as archive:
            if len(archive.infolist()) > MAX_MEMBERS:
                raise UnreadableFileError(f"It has more than {MAX_MEMBERS:,} members. Split it.")
            files = (info for info in archive.infolist() if not info.is_dir())
            members = [(PurePosixPath(info.filename.replace("\\", "/")), info) for info in files]
            # zipfile never returns more than a member's declared size.
            _check_size(sum(info.file_size for name, info in members if should_extract(name)))
            return [
                (name, _extract_member(archive, info, _choose_output_path(output_directory, name, index)))
                if should_extract(name)
                else (name, None)
                for index, (name, info) in enumerate(sorted(members, key=itemgetter(0)))
            ]
    except UnreadableFileError as error:
        raise UnreadableFileError(f"Cannot import {display_name}. {error}") from None
    except (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise _build_storage_error(display_name, error) from None
        raise UnreadableFileError(
            f"Cannot import {display_name}. It is damaged, or not a ZIP archive ({format_excerpt(str(error), 80)}). "
            "Unpack it, and import the directory."
        ) from None


def _build_storage_error(display_name: str, error: OSError) -> StorageError:
    return StorageError(f"Cannot extract {display_name} ({error}). Set TMPDIR to another directory.")


def _choose_output_path(directory: Path, name: PurePosixPath, index: int) -> Path:
    """Keep the relative path, which includes refer to. Every part is sanitized, so none leaves `directory`."""
    parts = [re.sub(r"[^\w. -]|^[. ]+$", "_", part)[-_MAX_FILE_NAME_LENGTH:] for part in name.parts]
    path = directory.joinpath(*parts[-_MAX_PATH_DEPTH:])
    if path.exists() or any(parent.is_file() for parent in path.parents):
        path = directory / f"@{index}" / path.name  # no sanitized part has an @
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _check_size(byte_count: int) -> None:
    if byte_count > MAX_MEGABYTES * 1_000_000:
        raise UnreadableFileError(f"It contains more than {MAX_MEGABYTES} MB, the limit for a ZIP archive. Split it.")


def _extract_member(archive: ZipFile, info: ZipInfo, output_path: Path) -> Path:
    # zipfile decompresses other methods without a memory bound.
    if info.flag_bits & _ENCRYPTED_FLAG or info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise UnreadableFileError(
            f"Its member {format_excerpt(info.filename)} has a password, or a compression method other than Deflate. "
            "Unpack it, and import the directory."
        )
    with archive.open(info) as member, output_path.open("wb") as output:
        shutil.copyfileobj(member, output)
    return output_path
