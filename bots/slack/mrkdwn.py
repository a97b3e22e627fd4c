"""Parses and renders Slack's mrkdwn."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from askwell.bots.formatting.literals import CONTEXT_LENGTH, has_word_boundaries
from askwell.bots.formatting.markdown import build_markers
from askwell.bots.formatting.rich_text import RichText, Span
from askwell.engine.text.validation import replace_invalid_characters

_ENTITY = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_EMOJI = re.compile(r"(?<![\w:]):(?:[a-z][a-z0-9_+-]*|[+-]1):(?::skin-tone-\d:)?(?!\w)")
_CODE_OR_STYLE = re.compile(
    r"```(.+?)```|`[^`\n]+`|<[^<>]*>|(?<![*~])([*~_])(?<!__)(?!\2)(?=\S)((?:<[^<>]*>|(?!\2)[^<\n])+)(?<=\S)\2(?!\2)",
    re.DOTALL,
)
_STYLE_BY_MARKER = {"*": "bold", "_": "italic", "~": "strike"}
_MARKDOWN_BY_MARKER = {"*": "**", "_": "_", "~": "~~"}
# Plain text that Slack may format: a pair of markers, a quote, or an emoji name inside a word, as in a MAC address.
_AMBIGUOUS_TEXT = re.compile(r"([*~`]).*\1|(?<![A-Za-z0-9])_.*_|```|^>|\w:(?:[a-z][\w+-]*|100|1234):", re.MULTILINE)
_BARE_URL = re.compile(r"(https?://[!#-;=?-_a-z~]*[A-Za-z0-9/=_#-])")
# Slack styles only whole words, and Chinese has no spaces between them.
_ZERO_WIDTH_SPACE = "\u200b"


def convert_to_text(mrkdwn: str) -> str:
    """Return the displayed text without emoji, whose names would count as keywords."""
    text = _ENTITY.sub(_get_display_text, mrkdwn)
    return _unescape_text(_EMOJI.sub("", text).strip() or text)


def convert_to_markdown(mrkdwn: str, blocks: list[dict[str, Any]] | None = None) -> str:
    """`blocks`, if given, distinguishes styles from literal markers, which are identical in `mrkdwn`."""
    elements = list(_iter_elements(blocks)) if blocks else None
    return _unescape_text(_ENTITY.sub(_convert_link, _convert_styles(mrkdwn, elements)))


def can_render(text: RichText) -> bool:
    """Whether Slack displays `render_mrkdwn(text)` unaltered. mrkdwn has no escape for its markers."""
    if any(span.code and "`" in span.text for span in text):
        return False
    literal = "".join(" " if span.code or span.preformatted else "".join(split_urls(span)[::2]) for span in text)
    markers = {marker for span in text for marker in _get_markers(span) + "`" * (span.code or span.preformatted)}
    return not (_AMBIGUOUS_TEXT.search(literal) or markers.intersection(literal))


def split_urls(span: Span) -> list[str]:
    """Return alternating text and bare URLs. `verbatim` disables Slack's own link detection."""
    return [span.text] if span.untrusted or span.url or span.code or span.preformatted else _BARE_URL.split(span.text)


def render_mrkdwn(text: RichText) -> str:
    """All text is escaped, so the only entities in the result are links."""
    segments: list[str] = []
    for index, span in enumerate(text):
        segment = _render_span(span)
        if span.bold or span.italic or span.strikethrough or span.code:
            before = text[index - 1].text[-1:] if index else ""
            after = text[index + 1].text[:1] if index + 1 < len(text) else ""
            segment = _get_word_break(before) + segment + _get_word_break(after)
        segments.append(segment)
    return "".join(segments)


def escape_text(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _get_word_break(adjacent_character: str) -> str:
    return _ZERO_WIDTH_SPACE if adjacent_character.isalnum() or not adjacent_character.isascii() else ""


def _render_span(span: Span) -> str:
    if span.preformatted:
        return f"```\n{escape_text(span.text).replace('``', f'`{_ZERO_WIDTH_SPACE}`{_ZERO_WIDTH_SPACE}')}\n```"
    if span.code:
        return f"`{escape_text(span.text)}`"
    if not (_get_markers(span) or span.url):
        return _link_urls(span)
    return "\n".join(_render_styled_line(line, span) for line in span.text.split("\n"))


def _get_markers(span: Span) -> str:
    return "*" * span.bold + "_" * span.italic + "~" * span.strikethrough


def _render_styled_line(line: str, span: Span) -> str:
    """A style cannot span lines, nor start or end with a space."""
    if not (stripped := line.strip()):
        return line
    url, markers = escape_text(span.url or "").replace("|", "%7C"), _get_markers(span)
    inner = f"<{url}|{escape_text(stripped)}>" if url else _link_urls(replace(span, text=stripped))
    return line.replace(stripped, markers + inner + markers[::-1], 1)


def _link_urls(span: Span) -> str:
    segments = map(escape_text, split_urls(span))
    return "".join(f"<{segment}>" if index % 2 else segment for index, segment in enumerate(segments))


def _get_display_text(match: re.Match[str]) -> str:
    target, label = match[1], match[2]
    if target.startswith(("@", "#")):
        return target[0] + (label or target[1:])
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    return label or target.removeprefix("mailto:")


def _convert_link(match: re.Match[str]) -> str:
    target, label = match.groups()
    is_labeled_url = label and label != target and target.startswith("http")
    return f"[{label}]({target})" if is_labeled_url else _get_display_text(match)


def _convert_styles(mrkdwn: str, elements: list[dict[str, Any]] | None) -> str:
    segments, position = [], 0
    while match := _CODE_OR_STYLE.search(mrkdwn, position):
        markdown = _convert_match(match, elements)
        # The text after a literal marker may still contain a style.
        end = match.start() + 1 if markdown is None else match.end()
        segments += [mrkdwn[position : match.start()], markdown or match[0][0]]
        position = end
    return "".join([*segments, mrkdwn[position:]])


def _convert_match(match: re.Match[str], elements: list[dict[str, Any]] | None) -> str | None:
    """None if the markers of `match` are plain text."""
    code, marker, content = match.groups()
    before = match.string[max(0, match.start() - CONTEXT_LENGTH) : match.start()]
    after = match.string[match.end() : match.end() + CONTEXT_LENGTH]
    if code:
        return code.strip("\n").join(build_markers("```", before, code, after))
    if not marker:
        return match[0]
    if elements is None:
        is_styled = has_word_boundaries(before, content, after)
    else:
        styled = (element for element in elements if _has_style(element, _STYLE_BY_MARKER[marker]))
        is_styled = any(escape_text(element.get("text", "")).strip() in content for element in styled)
    if not is_styled:
        return None
    inner = _convert_styles(content, elements)
    return inner.join(build_markers(_MARKDOWN_BY_MARKER[marker], before, content, after))


def _iter_elements(blocks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        yield block
        yield from _iter_elements(block.get("elements", []))


def _has_style(element: dict[str, Any], name: str) -> bool:
    style = element.get("style")  # a list's style is a string
    return isinstance(style, dict) and bool(style.get(name))


def _unescape_text(text: str) -> str:
    return replace_invalid_characters(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).strip()
