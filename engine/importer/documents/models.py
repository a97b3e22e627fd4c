"""The input and the intermediate forms of a document conversion."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from askwell.engine.importer.formats import Format
from askwell.engine.importer.results import NoEntriesError, UnreadableFileError

MAX_DEPTH = 200


class DocumentInput(NamedTuple):
    content: bytes
    format: Format
    path: PurePosixPath  # relative to `directory` and to `base_url`
    directory: Path | None = None  # the imported directory; no file outside it may be included
    base_url: str | None = None  # where `directory` is published; ends with a slash
    url: str | None = None  # set for a page that was downloaded
    encoding: str | None = None  # from the Content-Type header


class HtmlDocument(NamedTuple):
    """A document of any format as HTML, without page layout."""

    html: str
    title: str = ""  # from metadata; a heading may repeat it
    url: str | None = None
    link_base_url: str | None = None  # if relative links do not resolve against `url`
    enabled: bool = True


class Section(NamedTuple):
    """A heading and the Markdown up to the next heading. Level 0 is the text before the first heading."""

    level: int
    heading: str
    anchor: str
    body: str


class ScannedFileError(NoEntriesError):
    """A PDF has no text layer. In a directory or an archive, it is reported and the other files are imported."""


class NestingError(UnreadableFileError):
    def __init__(self, message: str = "Its content is nested too deeply. Simplify its structure.") -> None:
        super().__init__(message)
