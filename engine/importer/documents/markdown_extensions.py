"""Rewriting of site generators' Markdown extensions (admonitions, tabs, JSX and template tags) as CommonMark."""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from askwell.engine.importer.readers.comments import iter_code_and_prose
from askwell.engine.importer.readers.html_answers import HTML_TAG_NAME
from askwell.engine.importer.results import QUESTION_MARKS, ParseResult

_ESM = re.compile(
    r"""^import\s(?:[^\n'"]*|\s*\{[^{}]*\}\s*from\s*)['"][^\n'"]+['"];?$"""
    r"|^export (?:const|default|function|let) .*(?:\n.+)*",
    re.MULTILINE,
)
_COLON_FENCE = re.compile(r"(?P<indent> *):{3,} ?(?:\{?(?P<kind>[a-z][\w-]*)\}?(?P<title>[ \[{].*)?)?")
_INDENTED_BLOCK = re.compile(
    r"(?P<indent> *)(?:(?:!!!|\?\?\?\+?) (?P<kind>[\w-]+)[\w -]*|===\+?) *(?:\"(?P<title>.*)\")?"
)
_ALERT = re.compile(r"(?P<indent> *> ?)\[!(?P<kind>\w+)\][+-]?(?P<title>.*)")
_CODE_FENCE = re.compile(r"(?P<indent>[ >]*)(?:(?:[-*+]|\d+[.)]) +)?(?P<marker>`{3,}(?!.*`)|~{3,})(?P<info>.*)")
_MYST_DIRECTIVE = re.compile(r"\{(?P<kind>[\w:-]+)\}(?P<title>.*)|mdx-code-block")
_MYST_CODE = ("code", "code-block", "code-cell", "math", "mermaid")
_MYST_OMITTED = ("toctree", "contents", "include", "literalinclude", "eval-rst", "raw", "image", "todo")
_TEMPLATE_TAG = re.compile(
    r"\{\{[<%][^{}]*[>%]\}\}|\{%[^{}]*%\}|^\[\[?(?:TOC|toc)\]\]?$|^-+8<-+ .*|^\([\w-]+\)=$|^\*\[[^\]\n]+\]: .*",
    re.MULTILINE,
)
_ATTRIBUTE_LIST = re.compile(r"\{:(?! ?#)[^{}\n]*\}|(?<=\))\{ ?(?:\.|\w+=)[^{}\n]*\}|\{(?:ref|doc|term|file|kbd)\}\Z")
_KEYS = re.compile(r"(?<![\w+])\+\+([a-z][\w-]*(?:\+[\w-]+)*)\+\+")
_JSX_EXPRESSION = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_TAG = re.compile(
    rf"(?<!\\)(?<!\]\()<(?P<closing>/?)(?P<name>[A-Za-z][\w.-]*+)"
    rf"""(?P<attributes>\s(?:"[^"]*+"|'[^']*+'|{_JSX_EXPRESSION}|[^<>{{"'])*+|/)?>"""
)
_LABEL_ATTRIBUTE = re.compile(r"""\b(?:label|title|summary|question|header|caption|name)=["']([^"']+)""")
_EXTENSION = re.compile(
    rf"{_ESM.pattern}|{_TEMPLATE_TAG.pattern}|</[A-Z][a-z]\w+>"
    r'|^ *(?::::+ ?\{?[a-z]|(?:!!!|\?\?\?\+?) [a-z]|=== "|> ?\[!\w+\]|\[\^\w+\]:)',
    re.MULTILINE,
)


class _Block(NamedTuple):
    content_column: int
    added_indentation: int
    closing_tag: str = ""


def has_extensions(text: str) -> bool:
    """Whether `text` has syntax that only a site generator can render."""
    return any(_EXTENSION.search(piece) for piece, is_code in iter_code_and_prose(text) if not is_code)


def expand_extensions(text: str, result: ParseResult, *, is_mdx: bool) -> str:
    pieces = list(iter_code_and_prose("\n".join(_expand_blocks(text.split("\n"), result))))
    tags = (tag for piece, is_code in pieces if not is_code for tag in _TAG.finditer(piece))
    closed_names = {tag["name"] for tag in tags if tag["closing"]}

    def replace_tag(tag: re.Match[str]) -> str:
        name, attributes = tag["name"], tag["attributes"] or ""
        is_empty = attributes.endswith("/")
        if HTML_TAG_NAME.fullmatch(name) and (name.islower() or (name.isupper() and not is_mdx)):
            is_tag = name in closed_names or "=" in attributes or name.lower() in ("br", "hr", "p", "li", "td", "tr")
            return re.sub(rf"\s[\w-]+={_JSX_EXPRESSION}", "", tag[0]) if is_tag else escape(tag[0])
        if not (name in closed_names or is_empty):
            return escape(tag[0])  # a placeholder, such as <Enter> or List<String>
        result.ignored_counts[f"component <{name}>"] += is_empty
        label = _LABEL_ATTRIBUTE.search(attributes)
        return _format_bold_label(label[1]) if label and not is_empty else ""

    def expand_prose(prose: str) -> str:
        prose, count = _TEMPLATE_TAG.subn("", _ATTRIBUTE_LIST.sub("", _ESM.sub("", prose)))
        result.ignored_counts["template tags"] += count
        return _KEYS.sub(r"`\1`", _TAG.sub(replace_tag, prose))

    return "".join(piece if is_code else expand_prose(piece) for piece, is_code in pieces)


def _expand_blocks(lines: list[str], result: ParseResult) -> Iterator[str]:
    """Replace each block's opening line with a label, and remove the indentation that it gave its content."""
    blocks: list[_Block] = []
    code_marker, directive_markers, is_omitted = "", list[str](), False
    for index, original in enumerate(lines):
        column = _count_indentation(original)
        while blocks and original and column < blocks[-1].content_column and not code_marker:
            yield from ("", blocks.pop().closing_tag, "")
        excess = min(sum(block.added_indentation for block in blocks), column)
        line = original.expandtabs(4)[excess:] if excess else original
        fence = _CODE_FENCE.fullmatch(line)
        if code_marker:
            if not is_omitted:
                yield line
            if fence and fence["marker"].startswith(code_marker) and not fence["info"]:
                code_marker, is_omitted = "", False
        elif fence and not fence["info"] and directive_markers[-1:] == [fence["marker"]]:
            directive_markers.pop()
            yield ""
        elif fence:
            directive = _MYST_DIRECTIVE.fullmatch(fence["info"])
            if directive and directive["kind"] not in _MYST_CODE + _MYST_OMITTED:
                directive_markers.append(fence["marker"])
                yield from _format_label(fence["indent"], directive["kind"], directive["title"])
            elif directive and directive["kind"] in _MYST_OMITTED:
                result.ignored_counts[f"{directive['kind']} directives"] += 1
                code_marker, is_omitted = fence["marker"], True
            else:
                code_marker = fence["marker"]
                yield line
        elif match := _COLON_FENCE.fullmatch(line) or _ALERT.fullmatch(line):
            yield from _format_label(match["indent"], match["kind"], match["title"])
        elif (match := _INDENTED_BLOCK.fullmatch(line)) and (match["kind"] or match["title"]):
            if line.startswith("???") and (match["title"] or "").endswith(QUESTION_MARKS):
                blocks.append(_Block(column + 4, 4, "</details>"))
                yield from ("", f"<details><summary>{escape(match['title'])}</summary>", "")
            else:
                blocks.append(_Block(column + 4, 4))
                yield from _format_label(match["indent"], match["kind"], match["title"])
        elif (tag := _TAG.fullmatch(line.strip())) and not (
            tag["name"].islower() and HTML_TAG_NAME.fullmatch(tag["name"])
        ):
            following = next((text for text in lines[index + 1 : index + 4] if text), "")
            if not tag["closing"] and (width := _count_indentation(following) - column) > 0:
                blocks.append(_Block(column + width, width))
            yield from ("", line, "")
        elif not (directive_markers and re.match(r" *:[\w-]+:( |$)", line)):  # a MyST option
            yield line
    yield from (f"\n{block.closing_tag}" for block in reversed(blocks))


def _count_indentation(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _format_label(indent: str, kind: str | None, title: str | None) -> tuple[str, ...]:
    text = re.sub(r"\{[^{}]*\}$", "", title or "").strip(' []"') or (kind or "").capitalize()
    return (indent.rstrip(), indent + _format_bold_label(text), indent.rstrip()) if text else ("",)


def _format_bold_label(text: str) -> str:
    """The span prevents a label that is not a question from being detected as a heading."""
    return f"**{text}**" if text.endswith(QUESTION_MARKS) else f"<span class=label></span>**{text}**"
