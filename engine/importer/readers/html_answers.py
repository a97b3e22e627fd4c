"""Conversion of HTML in answers to Markdown. Text that only resembles a tag, such as `<Enter>`, is preserved."""

import html
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from turbohtml import Element, Markdown, parse_fragment

from askwell.engine.importer.readers.comments import iter_code_and_prose

WORD_CHARACTER = re.compile(r"[A-Za-z0-9]")
_BLOCK_TAGS = (
    "html|head|body|p|div|section|article|blockquote|center|pre|h[1-6]|ul|ol|li|dl|dt|dd|table|thead|tbody|tfoot|tr|th|"
    "td|caption|figure|figcaption"
)
_INLINE_TAGS = (
    "a|b|strong|i|em|u|s|strike|del|ins|mark|small|big|sub|sup|span|font|code|tt|kbd|samp|var|abbr|cite|q|details|"
    "summary|script|style|title|iframe|video|o:p"
)
HTML_TAG_NAME = re.compile(rf"(?:{_BLOCK_TAGS}|{_INLINE_TAGS}|br|hr|img|nav|aside|picture|source|svg|path)", re.I)
_TAG = re.compile(
    rf"<(?P<slash>/?)(?P<name>(?P<block>{_BLOCK_TAGS})|{_INLINE_TAGS}|(?P<void>br|hr|img(?= )|meta(?= )|col(?= ))"
    r"|(?P<unknown>[a-z][\w:-]*+))"
    r"(?:\s[^<>]*+|/)?>(?! ?(?:tags?\b|elements?\b|标签|標籤|元素))",
    re.IGNORECASE,
)
_DOCUMENT = re.compile(rf"(?:<!doctype[^>]*>\s*)?(?P<content><(?:{_BLOCK_TAGS})[\s>].*>)", re.IGNORECASE | re.DOTALL)
_OPTIONAL_END_TAGS = frozenset(("p", "li", "dt", "dd", "tr", "th", "td"))
_MARKUP_CHARACTER = re.compile(r"<|&(?!#?\w+;)")
_ANY_LINE_BREAK = re.compile(r"\n[ \t\n]*")
_MARKDOWN_LINE_BREAK = re.compile(r"\n[ \t\n]*+(?:(?<=\n\n)|(?=[-*] |\d+\. ))")  # before a paragraph or a list item
_HIDDEN_ELEMENTS = "head, title, [hidden], [style*='display:none' i], [style*='display: none' i]"
# Unicode noncharacters delimit the index of a segment that bypasses the HTML parser.
_PLACEHOLDER = re.compile("\ufdd0\\d+\ufdd1")
_LINE_BREAK = "\ufdd2"
_CONVERTED_LINE_BREAK = re.compile(f" ?{_LINE_BREAK} ?")
_BLANK_LINES = re.compile(r"\n(?: *\n){2,}")
_LINE_TEXT = re.compile(rf"[^\s{_LINE_BREAK}](?:[^\n{_LINE_BREAK}]*[^\s{_LINE_BREAK}])?")
_RESERVED_CHARACTERS = re.compile("[\ufdd0-\ufdd2]")


def _wrap_text(marker: str, element: Element, text: str) -> str:
    """Wrap `text` in `marker`. turbohtml keeps the tags where CommonMark forbids emphasis, as after `：`."""
    before, after = (node.text if node is not None else "" for node in (element.previous_sibling, element.next_sibling))
    starts_in_word = WORD_CHARACTER.match(before[-1:]) and element.text[:1].strip()
    if starts_in_word or (WORD_CHARACTER.match(after) and element.text[-1:].strip()):
        return text  # markers inside a word would be sent literally
    return _LINE_TEXT.sub(rf"{marker}\g<0>{marker}", text) or " "


_CONVERTERS: dict[str, Callable[[Element, str], str]] = {
    **dict.fromkeys(("b", "strong"), partial(_wrap_text, "**")),
    **dict.fromkeys(("i", "em"), partial(_wrap_text, "*")),
    **dict.fromkeys(("s", "strike", "del"), partial(_wrap_text, "~~")),
    "sup": lambda _, text: f"^{text}" if text.isdigit() else text,
    "br": lambda *_: _LINE_BREAK,
}
# Askwell sends ambiguous Markdown literally, so escapes would reach users as backslashes.
_OPTIONS = Markdown(
    escaping=Markdown.Escaping(mode="none", asterisks=False, underscores=False),
    tables=Markdown.Tables(cell_blocks="text"),
    converters=_CONVERTERS,
)


def convert_html(answer: str) -> str:
    """Convert `answer` to Markdown, or return it unchanged if it has no HTML outside code."""
    if "<" not in answer or not _TAG.search(answer):
        return answer
    verbatim: dict[str, str] = {}

    def protect_text(text: str) -> str:
        placeholder = f"\ufdd0{len(verbatim)}\ufdd1"
        verbatim[placeholder] = text
        return placeholder

    source = _RESERVED_CHARACTERS.sub("", answer)
    if document := _DOCUMENT.fullmatch(source):
        source, line_break = document["content"], _MARKDOWN_LINE_BREAK
    else:  # Markdown or plain text with some tags in it
        source = "".join(protect_text(piece) if is_code else piece for piece, is_code in iter_code_and_prose(source))
        line_break = _ANY_LINE_BREAK
    tags = _find_tags(source, is_document=bool(document))
    if not tags:
        return answer
    pieces = []
    for before, after in pairwise([None, *tags, None]):
        text = source[before.end() if before else 0 : after.start() if after else None]
        text = text.lstrip() if _breaks_line(before) else text
        text = text.rstrip() if _breaks_line(after) else text
        text = _MARKUP_CHARACTER.sub(lambda match: html.escape(match[0]), text)
        pieces += [line_break.sub(lambda match: protect_text(match[0]), text), after[0] if after else ""]
    markdown = _BLANK_LINES.sub("\n\n", render_markdown(parse_fragment("".join(pieces)).remove(_HIDDEN_ELEMENTS)))
    return _PLACEHOLDER.sub(lambda match: verbatim.get(match[0], ""), markdown)


def render_markdown(root: Element) -> str:
    return _CONVERTED_LINE_BREAK.sub("\n", root.to_markdown(_OPTIONS)).replace("\xa0", " ")


def _find_tags(source: str, *, is_document: bool) -> list[re.Match[str]]:
    """A name in angle brackets is a tag only if it is closed, or needs no end tag: `<table>` can be a placeholder."""
    candidates = [tag for tag in _TAG.finditer(source) if is_document or not tag["unknown"]]
    opened, closed = ({tag["name"].lower() for tag in candidates if tag["slash"] == slash} for slash in ("", "/"))
    names = opened & closed
    if names or source.lower().startswith("<p>"):
        names |= _OPTIONAL_END_TAGS | closed
    if is_document:
        names |= {tag["name"].lower() for tag in candidates if "=" in tag[0]}
    return [tag for tag in candidates if tag["void"] or tag["name"].lower() in names]


def _breaks_line(tag: re.Match[str] | None) -> bool:
    return tag is not None and (bool(tag["block"]) or tag["name"].lower() == "br")
