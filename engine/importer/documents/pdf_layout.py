"""Reconstruction of headings, paragraphs, lists and code blocks from the lines of a PDF."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby, pairwise

from askwell.engine.importer.documents.pdf_text import Line, Style, find_dominant_style

_BULLET = re.compile(r"[•●○◦▪■□‣·o*–\ue000-\uf8ff-](?= )|[•●▪■]")
_NUMBER = re.compile(r"\d{1,2}[.)] |\d{1,2}、|[a-z][.)] ")
_CJK = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
_MAX_HEADING_LENGTH = 200
_MIN_HEADING_SCALE = 1.12  # relative to the body text's size
_MAX_LINE_SPACING = 1.75  # in font sizes; a larger distance separates paragraphs

type Block = list[Line]


def build_html(lines: Sequence[Line]) -> str:
    body_style = find_dominant_style([word for line in lines for word in line.words])
    blocks = list(_group_lines(lines, body_style))
    heading_flags = [
        _is_heading(block, body_style) and not _is_beside(block, following) for block, following in pairwise(blocks)
    ] + [False]
    styles = dict.fromkeys(block[0].style for block, flag in zip(blocks, heading_flags, strict=True) if flag)
    levels = {style: level for level, style in enumerate(sorted(styles, key=lambda style: -style.size), 1)}
    pieces = []
    for is_heading, block in zip(heading_flags, blocks, strict=True):
        first = block[0]
        if is_heading:
            tag = f"h{min(levels[first.style], 6)}"
            pieces.append(f'<{tag} id="page={first.page_number}">{_format_lines(block)}</{tag}>')
        elif _is_code(first, body_style):
            pieces.append(f"<pre>{escape('\n'.join(_format_code_line(line, block) for line in block))}</pre>")
        elif _BULLET.match(first.text):
            words = [first.words[0]._replace(text=first.words[0].text[1:]), *first.words[1:]]
            pieces.append(f"<ul><li>{_format_lines([first._replace(words=words), *block[1:]], has_marker=True)}</ul>")
        else:
            text = _format_lines(block, has_marker=bool(_NUMBER.match(first.text)))
            pieces.append(f"<p>{text}</p>")
    return "".join(pieces).replace("</ul><ul>", "")


def _group_lines(lines: Sequence[Line], body_style: Style) -> Iterator[Block]:
    right_edges = sorted(line.words[-1].right for line in lines)
    right_margin = right_edges[len(right_edges) * 9 // 10]
    block = [lines[0]]
    for previous, line in pairwise(lines):
        if not _continues_block(previous, line, body_style, right_margin):
            yield block
            block = []
        block.append(line)
    yield block


def _continues_block(previous: Line, line: Line, body_style: Style, right_margin: float) -> bool:
    if _is_code(previous, body_style) or _is_code(line, body_style):
        return _is_code(previous, body_style) and _is_code(line, body_style)
    if _BULLET.match(line.text) or _NUMBER.match(line.text) or _has_columns(line):
        return False
    is_prominent = _is_prominent(previous, body_style) or _is_prominent(line, body_style)
    starts_sentence = not line.text[0].islower()
    if is_prominent and previous.style != line.style and (starts_sentence or previous.style.size != line.style.size):
        return False
    is_adjacent = 0 < previous.baseline - line.baseline <= _MAX_LINE_SPACING * line.style.size
    if not starts_sentence:
        return is_adjacent or not previous.text.endswith((".", ":", "?", "!"))
    # A line was wrapped if the next word did not fit on it. CJK text wraps after any character.
    first = line.words[0]
    width = line.style.size if _CJK.match(first.text) else first.right - first.left
    is_wrapped = previous.words[-1].right + width + 2 * line.style.size > right_margin
    return is_adjacent and (is_wrapped or not previous.text.endswith(tuple(".:?!。：？！")))


def _is_prominent(line: Line, body_style: Style) -> bool:
    """Whether the whole line is larger than the body text, or of its size and bold or colored."""
    if line.style.size >= _MIN_HEADING_SCALE * body_style.size:
        return True
    return line.style.size >= body_style.size and all(
        (word.style.is_bold > body_style.is_bold or word.style.color != body_style.color)
        and not (word.url or "://" in word.text)
        for word in line.words
    )


def _is_heading(block: Block, body_style: Style) -> bool:
    text = " ".join(line.text for line in block)
    return (
        all(_is_prominent(line, body_style) and not _is_code(line, body_style) for line in block)
        and len(text) <= _MAX_HEADING_LENGTH
        and any(map(str.isalpha, text))
        and not (text.endswith(tuple(".,;:。，；：")) or _BULLET.match(text))
        and not (_has_columns(block[0]) and not text[0].isdigit())
    )


def _is_code(line: Line, body_style: Style) -> bool:
    return not body_style.is_monospace and all(word.style.is_monospace for word in line.words)


def _has_columns(line: Line) -> bool:
    return any(word.starts_cell for word in line.words)


def _is_beside(block: Block, following: Block) -> bool:
    """Whether `following` is to the right of `block`, as the next cell of a table is."""
    last, first = block[-1], following[0]
    is_level = first.page_number == last.page_number and 0 <= first.baseline - last.baseline < 3 * last.style.size
    return is_level and first.words[0].left > last.words[-1].right


def _format_code_line(line: Line, block: Block) -> str:
    first = line.words[0]
    character_width = max((first.right - first.left) / len(first.text), 1)
    return " " * min(round((first.left - block[0].words[0].left) / character_width), 80) + line.text


def _format_lines(block: Block, *, has_marker: bool = False) -> str:
    """Join the words as HTML. A wide gap separates table cells, except after a list marker."""
    words = [word for line in block for word in line.words]
    separators = [""]
    for index, (left, right) in enumerate(pairwise(words)):
        is_wrap = right.left < left.right - right.style.size
        if is_wrap and (re.search(r"\w-$", left.text) or _CJK.match(left.text[-1:]) or _CJK.match(right.text)):
            separators.append("")
        else:
            separators.append(" — " if right.starts_cell and (index or not has_marker) else " ")
    pieces = []
    for url, group in groupby(zip(separators, words, strict=True), key=lambda pair: pair[1].url):
        text = escape("".join(separator + word.text for separator, word in group))
        label = text.lstrip().rstrip(".,;")
        pieces.append(text.replace(label, f'<a href="{escape(url)}">{label}</a>', 1) if url else text)
    return "".join(pieces)
