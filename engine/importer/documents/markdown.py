"""Markdown and MDX pages."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from askwell.engine.importer.documents.markdown_extensions import expand_extensions, has_extensions
from askwell.engine.importer.documents.models import DocumentInput, HtmlDocument, NestingError
from askwell.engine.importer.documents.urls import build_file_url, is_relative_url, strip_markdown_suffix
from askwell.engine.importer.readers.decoding import decode_lines, drop_comment_lines
from askwell.engine.importer.readers.flags import find_disabling_group_flag
from askwell.engine.importer.readers.html_answers import WORD_CHARACTER
from askwell.engine.importer.readers.markdown import read_markdown_faq
from askwell.engine.importer.results import NoEntriesError, ParseResult, SourceLocation, UnreadableFileError

MAX_PAGE_LENGTH = 2_000_000
_MAX_NESTING = 60
_FRONT_MATTER = re.compile(r"\A(?P<marker>---|\+\+\+)\n(?P<text>.*?)\n(?P=marker)(?:\n|\Z)", re.DOTALL)
_FRONT_MATTER_FIELD = re.compile(r"^([\w-]+)(?:: | ?=) *(.+)", re.MULTILINE)
_EXPLICIT_ANCHOR = re.compile(r"\s*\{:? ?#([^\s{}]+)[^{}]*\}$")
_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+[-_.](?=\D)")


def convert_markdown(document: DocumentInput, result: ParseResult) -> HtmlDocument | None:
    """Return None if the file is a FAQ, after adding its records to `result`."""
    file_lines = decode_lines(document.content, result)
    front_matter = _FRONT_MATTER.match("\n".join(file_lines))
    metadata = _parse_front_matter(front_matter["text"], front_matter["marker"]) if front_matter else {}
    blank_count = front_matter[0].rstrip("\n").count("\n") + 1 if front_matter else 0
    lines = drop_comment_lines([""] * blank_count + file_lines[blank_count:], result)
    text, title, url = "\n".join(line for _, line in lines), metadata.get("title", ""), build_file_url(document)
    if reason := find_disabling_group_flag(metadata):
        result.report_disabled(SourceLocation("line", 1), f"the page's {reason}")
    is_large = len(text) > MAX_PAGE_LENGTH
    may_be_faq = is_large or not (url or has_extensions(text))
    if may_be_faq and read_markdown_faq(lines, title or document.path.stem, result):
        if reason:
            result.disable_records(0)
        return None
    if is_large:
        raise UnreadableFileError(f"It has more than {MAX_PAGE_LENGTH:,} characters, the limit for a page. Split it.")
    html = _render_html(expand_extensions(text, result, is_mdx=document.path.suffix.lower() == ".mdx"), document)
    if not (title or url or document.directory or re.search("<h[1-6]|<summary|<strong|<dt", html)):
        raise NoEntriesError("It has no headings. Write each question as a heading, with its answer below.")
    return HtmlDocument(html, title, _build_page_url(document, metadata), url, enabled=not reason)


def _parse_front_matter(text: str, marker: str) -> dict[str, str]:
    """Parse each top-level field separately, so that a syntax error elsewhere cannot hide `draft: true`."""
    metadata = {}
    for name, value in _FRONT_MATTER_FIELD.findall(text):
        with suppress(yaml.YAMLError, tomllib.TOMLDecodeError):
            parsed = yaml.load(value, yaml.BaseLoader) if marker == "---" else tomllib.loads(f"v={value}")["v"]
            value = str(parsed) if isinstance(parsed, str | bool) else value
        metadata[name] = " ".join(value.split())
    return metadata


def _build_page_url(document: DocumentInput, metadata: dict[str, str]) -> str | None:
    if document.url or not document.base_url:
        return document.url
    name = metadata.get("slug") or metadata.get("id")
    if name and name.startswith("/"):
        return document.base_url + name.lstrip("/")
    path = document.path.parent / f"{name}.md" if name else document.path
    if "sidebar_position" in metadata or "sidebar_label" in metadata:  # Docusaurus drops ordering prefixes
        path = PurePosixPath(_NUMBER_PREFIX.sub("", str(path)))
    return strip_markdown_suffix(build_file_url(document, path) or "")


def _render_html(text: str, document: DocumentInput) -> str:
    if "[" * 1000 in text:  # the parser would try each one as the start of a link
        raise NestingError
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])
    parser.use(footnote_plugin).use(deflist_plugin)
    environment: dict[str, object] = {}
    tokens = parser.parse(text, environment)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # the parser silently drops deeper content
        raise NestingError
    _assign_anchors(tokens)
    for children in (token.children for token in tokens if token.children):
        _restore_literal_markers(children)
        for link in children:
            if link.type == "link_open" and not document.url and is_relative_url(target := str(link.attrs["href"])):
                link.attrs["href"] = strip_markdown_suffix(target) or "./"
    return str(parser.renderer.render(tokens, parser.options, environment))


def _assign_anchors(tokens: Sequence[Token]) -> None:
    """Give each heading its explicit id, or the one that GitHub and Docusaurus generate."""
    counts: Counter[str] = Counter()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and inline.children:
            last = inline.children[-1]
            if last.type == "text" and (explicit := _EXPLICIT_ANCHOR.search(last.content)):
                opening.attrs["id"], last.content = explicit[1], last.content[: explicit.start()]
                continue
            text = "".join(child.content for child in inline.children if child.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
            opening.attrs["id"] = f"{slug}-{counts[slug]}" if counts[slug] else slug
            counts[slug] += 1


def _restore_literal_markers(tokens: Sequence[Token]) -> None:
    """Keep the asterisks of `2*3*4` and the underscores of `__init__`, which CommonMark reads as emphasis."""
    for before, opening, content, closing in zip([None, *tokens], tokens, tokens[1:], tokens[2:], strict=False):
        if opening.type in ("em_open", "strong_open") and closing.nesting == -1 and closing.tag == opening.tag:
            in_word = before is not None and before.type == "text" and WORD_CHARACTER.match(before.content[-1:])
            if (in_word and opening.markup == "*") or (opening.markup == "__" and content.content.isidentifier()):
                for token in (opening, closing):
                    token.type, token.content, token.nesting = "text", token.markup, 0
