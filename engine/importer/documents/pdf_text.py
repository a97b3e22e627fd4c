"""Extraction of a PDF page's lines, with their positions, fonts and links."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

_SOFT_HYPHEN = "\x02"  # PDFium's replacement for a hyphen at the end of a line
_REPLACEMENTS = str.maketrans({_SOFT_HYPHEN: "-", "\uf0b7": "•", "\uf0a7": "•"})  # Word's bullets are private-use
_WORD = re.compile(rf"[^\s{_SOFT_HYPHEN}]+{_SOFT_HYPHEN}?")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|medi(?!um)|cmbx", re.IGNORECASE)
_ITALIC_FONT = re.compile(rb"italic|oblique", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(rb"courier|mono|consol|menlo|cmtt", re.IGNORECASE)
_MAX_URL_BYTES = 2048
_MIN_COLUMN_GAP = 1.2  # in font sizes


class Style(NamedTuple):
    size: float
    is_bold: bool
    is_italic: bool
    is_monospace: bool
    color: tuple[int, ...]


class Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    style: Style
    url: str | None
    starts_cell: bool = False  # of a table


class Line(NamedTuple):
    page_number: int
    words: list[Word]
    style: Style  # of most of its characters

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def baseline(self) -> float:
        return self.words[-1].baseline


def extract_lines(page: pypdfium2.PdfPage, page_number: int) -> list[Line]:
    """Return the lines in the order of the content stream, which is the reading order in most files."""
    groups: list[list[Word]] = []
    for word in _iter_words(page):
        previous = groups[-1][-1] if groups else None
        if previous and abs(word.baseline - previous.baseline) < 0.6 * max(word.style.size, previous.style.size):
            groups[-1].append(word)
        else:
            groups.append([word])
    _mark_cells(groups)
    return [Line(page_number, words, find_dominant_style(words)) for words in groups]


def find_dominant_style(words: list[Word]) -> Style:
    lengths: Counter[Style] = Counter()
    for word in words:
        lengths[word.style] += len(word.text)
    return lengths.most_common(1)[0][0]


def _mark_cells(lines: list[list[Word]]) -> None:
    """A word after a wide gap starts a cell if another cell or line starts below or above it. Icons also leave gaps."""
    candidates = [
        (words, index)
        for words in lines
        for index, word in enumerate(words)
        if index == 0 or word.left - words[index - 1].right > _MIN_COLUMN_GAP * word.style.size
    ]
    counts = Counter(round(edge) for words, index in candidates for edge in (words[index].left, words[index].right))
    for words, index in candidates:
        if index and max(counts[round(words[index].left)], counts[round(words[index].right)]) > 1:
            words[index] = words[index]._replace(starts_cell=True)


def _iter_words(page: pypdfium2.PdfPage) -> Iterator[Word]:
    text_page, links = page.get_textpage(), list(_iter_links(page))
    codes = (raw.FPDFText_GetUnicode(text_page, index) for index in range(text_page.count_chars()))
    for match in _WORD.finditer("".join(chr(code) if 0 < code <= 0x10FFFF else " " for code in codes)):
        left, bottom, _, top = text_page.get_charbox(match.start(), loose=True)
        right = text_page.get_charbox(match.end() - 1, loose=True)[2]
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(text_page, match.start(), x, y)
        center = ((left + right) / 2, (bottom + top) / 2)
        urls = (url for box, url in links if box.left <= center[0] <= box.right and box.bottom <= center[1] <= box.top)
        text = match[0].translate(_REPLACEMENTS).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield Word(text, left, right, y.value, _get_style(text_page, match.start()), next(urls, None))


def _get_style(text_page: pypdfium2.PdfTextPage, index: int) -> Style:
    matrix, font_name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
    channels = [ctypes.c_uint() for _ in "rgba"]
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    raw.FPDFText_GetFontInfo(text_page, index, font_name, len(font_name), None)
    raw.FPDFText_GetFillColor(text_page, index, *channels)
    size = round(2 * raw.FPDFText_GetFontSize(text_page, index) * math.hypot(matrix.c, matrix.d)) / 2
    is_bold, is_italic, is_monospace = (
        bool(pattern.search(font_name.value)) for pattern in (_BOLD_FONT, _ITALIC_FONT, _MONOSPACE_FONT)
    )
    return Style(size, is_bold, is_italic, is_monospace, tuple(channel.value // 32 for channel in channels[:3]))


def _iter_links(page: pypdfium2.PdfPage) -> Iterator[tuple[raw.FS_RECTF, str]]:
    position, link = ctypes.c_int(), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        box, url = raw.FS_RECTF(), ctypes.create_string_buffer(_MAX_URL_BYTES)
        raw.FPDFAction_GetURIPath(page.pdf, raw.FPDFLink_GetAction(link), url, len(url))
        if url.value and raw.FPDFLink_GetAnnotRect(link, box):
            box.bottom, box.top = sorted((box.bottom, box.top))
            yield box, url.value.decode(errors="replace")
