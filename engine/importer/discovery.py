"""Selection of the files to import from a directory or an archive."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath

from askwell.engine.errors import InputFileError
from askwell.engine.importer.formats import DOCUMENT_FORMATS, detect_input_format

MAX_FILES = 5000
_IGNORED_DATA_NAME = re.compile(r"readme|licen[cs]e|changelog|requirements|settings\.tsv", re.IGNORECASE)
_IGNORED_DOCUMENT_STEM = re.compile(
    r"(?:readme|licen[cs]e|changelog)(?:[._-][a-z]{2}(?:[_-][a-z]{2})?)?", re.IGNORECASE
)
_GENERATED_NAME = re.compile(
    r"(?:404|search|genindex.*|py-modindex)\.html|search_index\.json|mkdocs\.ya?ml|_(?:sidebar|navbar)\.md|SUMMARY\.md"
)
_GENERATED_DIRECTORIES = {"node_modules", "_build", "_modules", "_sources", "_static", "_templates", "_layouts"}
_DOCUMENTS_DIRECTORY = "UnstructuredContent"  # a QnA Maker export stores unstructured documents here
_UNSUPPORTED_DOCUMENTS = {".adoc", ".doc", ".epub", ".ipynb", ".odt", ".pages", ".ppt", ".pptx", ".rtf", ".tex"}


def list_files(path: Path) -> tuple[list[Path], list[Path]]:
    """Return the files to import from `path`, and the documents in it that are not imported."""
    if not path.exists():
        raise InputFileError(f"There is no file or directory {path}.")
    if not path.is_dir():
        return [path], []
    paths = list(islice(_walk_directory(path), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputFileError(f"{path} has more than {MAX_FILES:,} files to import. Import a smaller directory.")
    flags = {file: is_archive(file) or is_importable(file.relative_to(path)) for file in paths}
    return [file for file in paths if flags[file]], [file for file in paths if not flags[file]]


def is_hidden(name: PurePath) -> bool:
    """Match dotfiles, Office lock files and macOS archive metadata."""
    return any(part.startswith((".", "~$", "__")) and part != ".." for part in name.parts)


def is_importable(name: PurePath) -> bool:
    """`name` is relative to the imported directory or archive."""
    file_format = detect_input_format(name)
    if file_format is None or is_hidden(name) or _GENERATED_NAME.fullmatch(name.name):
        return False
    if _DOCUMENTS_DIRECTORY in name.parts or not _GENERATED_DIRECTORIES.isdisjoint(name.parts):
        return False
    if file_format not in DOCUMENT_FORMATS:
        return not _IGNORED_DATA_NAME.match(name.name)
    return not _IGNORED_DOCUMENT_STEM.fullmatch(name.stem)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _walk_directory(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.iterdir()):
        name = PurePath(path.name)
        if is_hidden(name) or name.name in (*_GENERATED_DIRECTORIES, _DOCUMENTS_DIRECTORY):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk_directory(path)
        elif path.is_file():
            is_document = detect_input_format(name) in DOCUMENT_FORMATS or name.suffix.lower() in _UNSUPPORTED_DOCUMENTS
            if is_document or is_importable(name) or is_archive(path):
                yield path
