"""Parsing and serialization of an answer's Markdown.

Many answers are plain text, so lists, tables, angle brackets and the cases in `literals` are preserved verbatim.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, groupby

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from askwell.bots.formatting.literals import CONTEXT_LENGTH, find_path_separators, is_emphasis, is_heading
from askwell.bots.formatting.rich_text import RichText, Span

_MARKUP_CHARACTER = re.compile(r"[*_`~\[<#]")
_ESCAPABLE = frozenset("*_`~[]#")
# <xsl:template>, the index in handlers[0](event), and a backtick that is a key or an apostrophe.
_LITERAL_CHARACTER = re.compile(
    r"<(?!https?://)|(?<=[A-Za-z0-9])\[(?![^\]]*\]\(https?:)|(?<!`)`(?=\s)|(?<=[A-Za-z])`(?=[a-z]{1,2}\s)"
)
_EMPHASIS_TAGS = ("strong", "em", "s")
# Telegram rejects the entire message if one link is not a valid HTTP URL.
_HTTP_URL = re.compile(r"https?://[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S{0,500})?")
# CommonMark parses no bold in **注意：**请, because Chinese puts no space after the punctuation.
_CHINESE_BOLD = re.compile(r"(?<!\*)\*\*([^*\n]*[：。，！？；）】」”]|[（【「“][^*\n]*)\*\*(?!\*)")


def _parse_literal(state: StateInline, silent: bool) -> bool:
    """Consume one character that the standard rules would parse as syntax."""
    character = state.src[state.pos]
    if character == "\\":
        is_escape = state.src[state.pos + 1 : state.pos + 2] in _ESCAPABLE
        if is_escape and state.pos not in find_path_separators(state.src):
            return False
    elif not _LITERAL_CHARACTER.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += character
    state.pos += 1
    return True


def _parse_heading(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    if not rules_block.heading(state, start_line, end_line, True):
        return False
    line, next_line = _get_line(state, start_line), _get_line(state, state.skipEmptyLines(start_line + 1))
    return is_heading(line, next_line) and rules_block.heading(state, start_line, end_line, silent)


def _parse_closed_fence(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """An unclosed row of tildes or backticks is a divider, not a code fence."""
    if not rules_block.fence(state, start_line, end_line, True):
        return False
    marker = _get_line(state, start_line)[:3]
    is_closed = any(_get_line(state, index).startswith(marker) for index in range(start_line + 1, end_line))
    return is_closed and rules_block.fence(state, start_line, end_line, silent)


def _get_line(state: StateBlock, index: int) -> str:
    return state.src[state.bMarks[index] : state.eMarks[index]].strip()


def _build_parser() -> MarkdownIt:
    parser = MarkdownIt("zero").disable("text_join")
    parser.enable(["fence", "heading", "autolink", "backticks", "emphasis", "escape", "image", "link", "strikethrough"])
    parser.inline.ruler.before("escape", "literal", _parse_literal)
    parser.block.ruler.at("heading", _parse_heading, {"alt": ["paragraph"]})
    parser.block.ruler.at("fence", _parse_closed_fence, {"alt": ["paragraph"]})
    return parser


_PARSER = _build_parser()


@lru_cache(maxsize=1024)
def parse_markdown(source: str) -> RichText:
    if not _MARKUP_CHARACTER.search(source):
        return (Span(source),)
    spans = _merge_adjacent_spans(
        [span for span in _convert_blocks(_PARSER.parse(source), re.split(r"\r\n?|\n", source)) if span.text]
    )
    spans = [part for span in spans for part in _split_chinese_bold(span) if part.text]
    return tuple(spans) if any(span.text.strip() for span in spans) else (Span(source),)


def build_markers(marker: str, before: str, content: str, after: str) -> tuple[str, str]:
    """The Markdown to write around `content`, between the texts `before` and `after`.

    `marker` is an emphasis marker, a backtick or a fence. Emphasis that would be parsed as plain text is dropped.
    """
    if marker.startswith("`"):
        backticks = "`" * max([len(marker), *(len(run) + 1 for run in re.findall("`+", content))])
        if marker == "`":
            padding = " " * (len(backticks) > 1)
            return backticks + padding, padding + backticks
        line_break_before, line_break_after = ("\n" * (text not in ("", "\n")) for text in (before[-1:], after[:1]))
        return f"{line_break_before}{backticks}\n", f"\n{backticks}{line_break_after}"
    before, after = before[-CONTEXT_LENGTH:], after[:CONTEXT_LENGTH]
    # CommonMark's flanking rule: no marker between punctuation inside it and a letter outside it.
    edges = [(content[:1], before[-1:]), (content[-1:], after[:1])]
    is_flanking = not any(outer.isalnum() and not inner.isalnum() for inner, outer in edges)
    is_parsed = is_flanking or _CHINESE_BOLD.fullmatch(marker + content + marker)
    return (marker, marker) if is_parsed and is_emphasis(marker, before, content, after) else ("", "")


def _convert_blocks(tokens: Sequence[Token], lines: Sequence[str]) -> Iterator[Span]:
    previous_end_line: int | None = None
    in_heading = False
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            in_heading = token.nesting == 1
        if token.type not in ("inline", "fence") or token.map is None:
            continue
        if previous_end_line is not None:
            yield Span("\n" * (token.map[0] - previous_end_line + 1))
        previous_end_line = token.map[1]
        if token.type == "fence":
            yield Span(token.content.rstrip("\n"), preformatted=True)
        else:
            first_line = "" if in_heading else lines[token.map[0]]
            yield Span(first_line.removesuffix(first_line.lstrip()))  # the parser strips a paragraph's indentation
            yield from _convert_inline(token.children or [], Span("", bold=in_heading))


def _convert_inline(tokens: Sequence[Token], base_style: Span) -> list[Span]:
    spans: list[Span] = []
    style = base_style
    literal_indexes = _find_literal_markers(tokens)
    style_stack: list[tuple[Span, str]] = []  # the outer style and the closing text of each open tag
    for index, token in enumerate(tokens):
        if index in literal_indexes:
            span = replace(style, text=token.markup)
        elif token.nesting == 1:
            inner_style, closing_text = _apply_opening_tag(token, style)
            style_stack.append((style, closing_text))
            style = inner_style
            continue
        elif token.nesting == -1:
            style, closing_text = style_stack.pop()
            span = replace(style, text=closing_text)
        else:
            span = _convert_leaf(token, style)
        if span.text:
            spans.append(span)
    return spans


def _find_literal_markers(tokens: Sequence[Token]) -> set[int]:
    """The indexes of the emphasis tokens that are plain text."""
    text = "".join(token.content for token in tokens)
    offsets = list(accumulate(len(token.content) for token in tokens))
    open_indexes: list[int] = []
    literal_indexes: set[int] = set()
    for index, token in enumerate(tokens):
        if token.tag in _EMPHASIS_TAGS and token.nesting == 1:
            open_indexes.append(index)
        elif token.tag in _EMPHASIS_TAGS and token.nesting == -1:
            open_index = open_indexes.pop()
            start, end = offsets[open_index], offsets[index]
            before, after = text[max(0, start - CONTEXT_LENGTH) : start], text[end : end + CONTEXT_LENGTH]
            if not is_emphasis(token.markup, before, text[start:end], after):
                literal_indexes |= {open_index, index}
    return literal_indexes


def _apply_opening_tag(token: Token, style: Span) -> tuple[Span, str]:
    """Return the style inside the tag, and the literal text to append to its content."""
    if token.type == "link_open":
        url = str(token.attrs["href"])
        if _HTTP_URL.fullmatch(url):
            return replace(style, url=url), ""
        return style, "" if token.markup == "autolink" else f" ({url})"
    if token.type == "strong_open":
        return replace(style, bold=True), ""
    return (replace(style, italic=True) if token.type == "em_open" else replace(style, strikethrough=True)), ""


def _convert_leaf(token: Token, style: Span) -> Span:
    if token.type == "image":
        description = "".join(child.content for child in token.children or [])  # without backslash escapes
        return replace(style, text=f"{description} {token.attrs['src']}".strip())
    return replace(style, text=token.content, code=token.type == "code_inline" and style.url is None)


def _merge_adjacent_spans(spans: Sequence[Span]) -> list[Span]:
    runs = groupby(spans, key=lambda span: replace(span, text=""))
    return [replace(style, text="".join(span.text for span in run)) for style, run in runs]


def _split_chinese_bold(span: Span) -> list[Span]:
    if span.code or span.preformatted:
        return [span]
    parts = _CHINESE_BOLD.split(span.text)
    return [replace(span, text=part, bold=span.bold or index % 2 == 1) for index, part in enumerate(parts)]
