"""PDF files with a text layer."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2

from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument, ScannedFileError
from askwell.engine.importer.documents.pdf_layout import build_html
from askwell.engine.importer.documents.pdf_text import Line, extract_lines, find_dominant_style
from askwell.engine.importer.documents.urls import build_file_url
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError

MAX_PAGES = 2000
_MARGIN = 0.1  # of the page height, at the top and at the bottom
_MIN_PAGE_LENGTH = 40  # a scanner may stamp a page number or its own name on an image
_PAGE_NUMBER = re.compile(r"\d+|\b[ivx]+\b")
_CONTENTS_LINE = re.compile(r"(?:[.·…] ?){5}\s*(?:\d+|[ivx]+)$")
_CONTENTS_HEADING = re.compile(r"(?:table of )?contents|目 ?[录錄]", re.IGNORECASE)


class _Page(NamedTuple):
    lines: list[Line]
    height: float

    def is_in_margin(self, line: Line) -> bool:
        return not _MARGIN * self.height < line.baseline < (1 - _MARGIN) * self.height


def convert_pdf(document: DocumentInput, result: ParseResult) -> HtmlDocument:
    with pypdfium2.PdfDocument(document.content) as pdf:
        if len(pdf) > MAX_PAGES:
            raise UnreadableFileError(f"It has more than {MAX_PAGES:,} pages. Split it.")
        pages = list(_iter_text_pages(pdf, result))
    if not pages:
        raise ScannedFileError(
            "It is a scanned PDF, with no text layer. Run OCR on it first, for example with ocrmypdf."
        )
    lines = []
    for line in _drop_headers_and_footers(pages, result):
        if _CONTENTS_LINE.search(line.text) or _CONTENTS_HEADING.fullmatch(line.text):
            result.ignored_counts["table of contents"] = 1
        else:
            lines.append(line)
    return HtmlDocument(build_html(lines) if lines else "", url=build_file_url(document))


def _iter_text_pages(pdf: pypdfium2.PdfDocument, result: ParseResult) -> Iterator[_Page]:
    for number, page in enumerate(pdf, 1):
        lines = extract_lines(page, number)
        images = list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
        image_area = sum(
            (right - left) * (top - bottom) for left, bottom, right, top in (i.get_bounds() for i in images)
        )
        is_scan = 2 * image_area > page.get_width() * page.get_height()
        result.ignored_counts["images"] += len(images)
        if sum(len(line.text) for line in lines) >= (_MIN_PAGE_LENGTH if is_scan else 1):
            yield _Page(lines, page.get_height())
        elif any(page.get_objects()):
            result.report_skipped(SourceLocation("page", number), "an image with no text layer")
        page.close()


def _drop_headers_and_footers(pages: list[_Page], result: ParseResult) -> Iterator[Line]:
    """Drop the lines in the margins that repeat at the same height, apart from page numbers."""
    body_size = find_dominant_style([word for page in pages for line in page.lines for word in line.words]).size

    def get_key(line: Line) -> tuple[str, int]:
        may_be_heading = line.style.size > body_size or line.style.is_bold
        return line.text if may_be_heading else _PAGE_NUMBER.sub("0", line.text), round(line.baseline)

    counts = Counter(key for page in pages for key in {get_key(line) for line in page.lines if page.is_in_margin(line)})
    min_count = max(2, min(len(pages) // 2 + 1, 5))
    for page in pages:
        for line in page.lines:
            if page.is_in_margin(line) and counts[get_key(line)] >= min_count:
                result.ignored_counts["page headers and footers"] = 1
            else:
                yield line
