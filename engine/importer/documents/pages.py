"""Parsing of downloaded pages."""

from contextlib import nullcontext
from email.message import Message
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from askwell.engine.importer.documents.models import DocumentInput
from askwell.engine.importer.documents.worker import ConversionWorker
from askwell.engine.importer.formats import DOCUMENT_FORMATS, EXTENSIONS, Format
from askwell.engine.importer.results import ParseResult, UnreadableFileError, check_size

_CONTENT_TYPES = {
    "text/html": Format.HTML,
    "application/xhtml+xml": Format.HTML,
    "text/markdown": Format.MARKDOWN,
    "text/x-markdown": Format.MARKDOWN,
    "text/x-rst": Format.RST,
    "text/prs.fallenstein.rst": Format.RST,
    "application/pdf": Format.PDF,
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": Format.DOCX,
}
_GENERIC_CONTENT_TYPES = ("text/plain", "application/octet-stream")  # a missing header parses as text/plain


def is_supported_page(url: str, content_type: str) -> bool:
    return _detect_page_format(url, content_type) is not None


def parse_page(content: bytes, url: str, content_type: str = "", worker: ConversionWorker | None = None) -> ParseResult:
    """Split a page into sections. `content_type` is the header's value. Pass one `worker` for many pages."""
    page_format = _detect_page_format(url, content_type)
    if page_format is None:
        raise UnreadableFileError(f"Its content type {content_type!r} is not {', '.join(DOCUMENT_FORMATS.values())}.")
    check_size(len(content), page_format)
    url, encoding = url.partition("#")[0], _parse_header(content_type).get_content_charset()
    document = DocumentInput(content, page_format, _get_path(url), url=url, encoding=encoding)
    result = ParseResult(url, source="")
    if not content.strip():
        return result
    with nullcontext(worker) if worker else ConversionWorker() as active_worker:
        return active_worker.parse_document(document, result)


def _detect_page_format(url: str, content_type: str) -> Format | None:
    media_type = _parse_header(content_type).get_content_type()
    if media_type not in _GENERIC_CONTENT_TYPES:
        return _CONTENT_TYPES.get(media_type)
    by_extension = EXTENSIONS.get(_get_path(url).suffix.lower(), None if content_type else Format.HTML)
    return by_extension if by_extension in DOCUMENT_FORMATS else None


def _parse_header(content_type: str) -> Message:
    message = Message()
    message["Content-Type"] = content_type
    return message


def _get_path(url: str) -> PurePosixPath:
    parts = urlsplit(url)
    return PurePosixPath(unquote(parts.path).strip("/") or f"{parts.hostname}.html")
