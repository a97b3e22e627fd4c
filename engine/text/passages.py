"""Splitting a Markdown answer into passages that fit the encoder, each with a self-contained slice to quote."""

import math
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

# Sizes are in UTF-8 bytes, of which a token has about four in both English and Chinese. The encoder reads 128 tokens.
MAX_PASSAGE_SIZE = 450
MIN_PASSAGE_SIZE = 100  # a shorter remainder joins its neighbor
MAX_UNDIVIDED_LIST_SIZE = 1200

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_LINE_END = re.compile(r"\r\n?|\n")
_LINK_DESTINATION = re.compile(r"(?<=\])\([^\s()]+\)")
_INLINE_TOKEN = re.compile(
    r"\\.|(?P<code>`+)|(?P<open>[\[(（“「])|(?P<close>[\])）”」])|(?P<emphasis>\*+|~~|(?<!\w)_+|(?<!_)_+(?!\w))"
    r"|(?P<end>(?<![。！？])[。！？]++\s*+(?![*_~])|(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])[.!?]\s+(?=[A-Z]))"
)
_BLOCK_MARKER = re.compile(r"[-+#>|=`~]|\d+[.)]|\Z")  # at the start of a slice, a marker would change the block's type
_WORD_BOUNDARY = re.compile(r"[\s，、；。,;]")


class Passage(NamedTuple):
    text: str  # what is indexed
    start: int  # `answer[start:end]` contains `text`, and consists of whole sentences or blocks
    end: int


class _Span(NamedTuple):
    start: int
    end: int


def split_passages(answer: str) -> list[Passage]:
    """Return at least one passage. Together they cover all of `answer` but its link destinations."""
    if len(answer.encode()) <= MAX_PASSAGE_SIZE:
        return [Passage(answer, 0, len(answer))]
    environment: dict[str, Any] = {}
    spans = _pack_spans(answer, _find_blocks(answer, environment))
    passages = []
    for start, end in spans:
        # A reference link is broken without its definition, which may be anywhere in the answer.
        quote = (0, len(answer)) if environment.get("references") else (start, start + len(answer[start:end].rstrip()))
        passages += [Passage(text, *quote) for text in _split_text(_remove_link_destinations(answer[start:end]))]
    return passages


def _remove_link_destinations(text: str) -> str:
    return _LINK_DESTINATION.sub("", text).strip()


def _measure_size(text: str) -> int:
    return len(_remove_link_destinations(text).encode())


def _find_blocks(answer: str, environment: dict[str, Any]) -> list[list[int]]:
    """Return, for each top-level block, the offsets at which a quote may start."""
    line_starts = [0, *(match.end() for match in _LINE_END.finditer(answer)), len(answer)]
    blocks: list[list[int]] = [[0]]
    is_lead_in, is_divisible = True, False
    for token in _PARSER.parse(answer, environment):
        if not token.map:
            continue
        start, end = (line_starts[line] for line in token.map)
        if token.level == 0:
            text = answer[start:end]
            # A heading or a colon introduces the next block, and a list, a table or code depends on the text before it.
            if not is_lead_in and token.type in ("paragraph_open", "heading_open", "blockquote_open"):
                blocks.append([start])
            if token.type == "paragraph_open":
                blocks[-1] += (start + offset for offset in _find_sentence_starts(text))
            is_lead_in = token.type == "heading_open" or text.rstrip("*_ \n").endswith((":", "："))
            is_divisible, block_start = _measure_size(text) > MAX_UNDIVIDED_LIST_SIZE, start
        elif token.level == 1 and token.type == "list_item_open" and is_divisible and start > block_start:
            blocks[-1].append(start)
    return blocks


def _find_sentence_starts(paragraph: str) -> Iterator[int]:
    """Skip the sentence boundaries inside a code span, a link, brackets or emphasis."""
    depth, code_delimiter, open_emphasis = 0, "", set[str]()
    for match in _INLINE_TOKEN.finditer(paragraph):
        if code_delimiter:
            code_delimiter = "" if match[0] == code_delimiter else code_delimiter
        elif match["code"]:
            code_delimiter = match[0]
        elif match["open"] or match["close"]:
            depth = max(0, depth + (1 if match["open"] else -1))
        elif match["emphasis"]:
            open_emphasis ^= {match[0]}
        elif match["end"] and not (depth or open_emphasis or _BLOCK_MARKER.match(paragraph, match.end())):
            yield match.end()


def _pack_spans(answer: str, blocks: list[list[int]]) -> list[_Span]:
    """Join adjacent sentences and blocks. Preferring block boundaries keeps most passages stable across an edit."""
    starts, size = [0], 0
    for offsets, block_end in zip(blocks, [*(block[0] for block in blocks[1:]), len(answer)], strict=True):
        sizes = [_measure_size(answer[start:end]) + 1 for start, end in pairwise([*offsets, block_end])]
        for start, unit_size, required_size in zip(offsets, sizes, [sum(sizes), *sizes[1:]], strict=True):
            if size >= MIN_PASSAGE_SIZE and size + required_size > MAX_PASSAGE_SIZE:
                starts.append(start)
                size = 0
            size += unit_size
    if size < MIN_PASSAGE_SIZE and len(starts) > 1:
        starts.pop()
    return [_Span(*pair) for pair in pairwise([*starts, len(answer)])]


def _split_text(text: str) -> list[str]:
    """Divide an indivisible span, such as a table, into parts of equal length, between words where possible."""
    part_count = math.ceil((len(text.encode()) - MIN_PASSAGE_SIZE) / MAX_PASSAGE_SIZE)
    if part_count <= 1:
        return [text]
    length = len(text) // part_count
    offsets = [
        match.end() if (match := _WORD_BOUNDARY.search(text, offset, offset + length // 2)) else offset
        for offset in accumulate([length] * (part_count - 1))
    ]
    return [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]
