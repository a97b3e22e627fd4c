"""Markdown FAQs: each heading is a question, and the text below it is the verbatim answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from askwell.engine.importer.documents.splitter import FAQ_TITLE, NUMBERING
from askwell.engine.importer.readers.decoding import NumberedLine
from askwell.engine.importer.readers.plain_text import find_first_question, has_labels, read_labeled_text
from askwell.engine.importer.results import (
    QUESTION_MARKS,
    ParseResult,
    SourceLocation,
    UnreadableFileError,
)

_MAX_INTRODUCTION_LENGTH = 300  # or a fifth of the file; a file with more text outside answers is a documentation page
_QUESTION = re.compile(
    r"[?？]$|^(?:how|what|why|when|where|who|which|can|do|does|is|are) |如何|怎[么麼样樣]|什[么麼]|[吗嗎]$",
    re.IGNORECASE,
)
_QUESTION_HEADING = re.compile(r"^#{1,6} .*[?？]$", re.MULTILINE)
_ANCHOR = re.compile(r"\{#[\w-]+\}$")
_CLOSING_RULE = re.compile(r"\n\n(?:-{3,}|\*{3,}|_{3,})$")


class _Section(NamedTuple):
    location: SourceLocation
    heading: str
    body: str
    is_entry: bool  # otherwise `body` introduces its subsections


class _Heading(NamedTuple):
    level: int
    text: str
    first_line: int
    body_line: int

    @property
    def has_question_mark(self) -> bool:
        return self.text.endswith(QUESTION_MARKS)


def read_markdown_faq(lines: Sequence[NumberedLine], title: str, result: ParseResult) -> bool:
    """Add the records of a FAQ. Return False, and add nothing, if `lines` are a documentation page instead."""
    headings = _parse_headings(lines)
    if any(heading.text.startswith("intent:") for heading in headings):
        raise UnreadableFileError("It is Rasa 1 training data. Convert it to YAML with `rasa data convert nlu`.")
    is_labeled = has_labels(lines) and not any(heading.has_question_mark for heading in headings)
    if is_labeled:
        heading_indexes = {heading.first_line for heading in headings}
        lines = [(number, "" if index in heading_indexes else line) for index, (number, line) in enumerate(lines)]
    sections = [] if is_labeled else list(_iter_sections(headings, lines))
    first_index = find_first_question(lines) if is_labeled else headings[0].first_line if headings else len(lines)
    preamble = [(number, line) for number, line in lines[:first_index] if line]
    introductions = [(section.location, section.body) for section in sections if not section.is_entry and section.body]
    introductions += (
        [(SourceLocation("line", preamble[0][0]), "".join(line for _, line in preamble))] if preamble else []
    )
    max_length = max(_MAX_INTRODUCTION_LENGTH, sum(len(line) for _, line in lines) // 5)
    if sum(len(body) for _, body in introductions) > max_length or not (is_labeled or _is_faq(sections, title)):
        return False
    for location, _ in introductions:
        result.report_skipped(location, "a section's introduction")
    if is_labeled:
        read_labeled_text(lines, result)
        return True
    result.layouts.append("Markdown, with headings as questions")
    for section in sections:
        if section.is_entry:
            result.add_record(section.location, [section.heading], section.body)
    return True


def _is_faq(sections: Sequence[_Section], title: str) -> bool:
    questions = [section.heading for section in sections if section.is_entry]
    if not questions:
        return False
    has_faq_title = FAQ_TITLE.search(title) or FAQ_TITLE.search(sections[0].heading)
    return bool(has_faq_title) or 2 * sum(bool(_QUESTION.search(text)) for text in questions) >= len(questions)


def _parse_headings(lines: Sequence[NumberedLine]) -> list[_Heading]:
    blocks, inline = MarkdownIt().disable("inline"), MarkdownIt("commonmark", {"html": False})
    headings = []
    tokens = blocks.parse("".join(f"{line}\n" for _, line in lines))
    if tokens:
        _check_fence_is_closed(tokens[-1], lines)
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            pieces = inline.parseInline(content.content)[0].children or []
            plain = "".join(" " if piece.type == "softbreak" else piece.content for piece in pieces)
            headings.append(_Heading(int(token.tag[1]), _ANCHOR.sub("", NUMBERING.sub("", plain)).strip(), *token.map))
    return headings


def _check_fence_is_closed(last_token: Token, lines: Sequence[NumberedLine]) -> None:
    """Reject an unclosed fence, which would merge all later entries into one answer."""
    if last_token.type == "fence" and last_token.map and _QUESTION_HEADING.search(last_token.content):
        start, end = last_token.map
        if last_token.content.count("\n") == end - start - 1:
            raise UnreadableFileError(f"The code block in line {lines[start][0]} has no closing {last_token.markup}.")


def _iter_sections(headings: Sequence[_Heading], lines: Sequence[NumberedLine]) -> Iterator[_Section]:
    """A heading with subheadings is a section. If only it has a question mark, they are part of its answer."""
    index = 0
    while index < len(headings):
        heading, end_index = headings[index], index + 1
        while end_index < len(headings) and headings[end_index].level > heading.level:
            end_index += 1
        subheadings = headings[index + 1 : end_index]
        has_subquestions = any(subheading.has_question_mark for subheading in subheadings)
        is_question = not subheadings or (heading.has_question_mark and not has_subquestions)
        index = end_index if is_question else index + 1
        end = headings[index].first_line if index < len(headings) else len(lines)
        body = _CLOSING_RULE.sub("", "\n".join(line for _, line in lines[heading.body_line : end]).strip())
        location = SourceLocation("line", lines[heading.first_line][0])
        yield _Section(location, heading.text, body, is_entry=is_question or (heading.has_question_mark and bool(body)))
