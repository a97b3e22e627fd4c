"""Conversion of a document's sections to records, titled by their heading paths."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from askwell.engine.importer.documents.models import HtmlDocument, Section
from askwell.engine.importer.results import QUESTION_MARKS, ParseResult, Record, SourceLocation
from askwell.engine.knowledge.models import MAX_ANSWER_LENGTH, TITLE_SEPARATOR

FAQ_TITLE = re.compile(r"faqs?|frequently asked questions|q ?& ?a|常[见見][问問][题題](?:解答)?", re.IGNORECASE)
NUMBERING = re.compile(r"^(?:(?:Q|问题?)\s?\d*\s?[:：.、]|\d{1,3}(?:[)、]|\.(?!\d)))\s*", re.IGNORECASE)
_SECTION_NUMBER = re.compile(r"^(?:\d+\.){2,} ")  # without its last dot, 2.1 may be a version
_ANSWER_LABEL = re.compile(r"\A(?:A|答案?) ?\d* ?[:：] *|\A\*\*(?:A|答案?) ?\d* ?(?:[:：]\*\*|\*\*[:：]) *")
_FENCE = re.compile(r" *(`{3,20})(?!.*`)")
_SPECIFIC_HEADING = re.compile(r"(?:\S+ ){3}\S|(?:[\u4e00-\u9fff].*?){6}")  # four words, or six Han characters
_MAX_TITLE_LENGTH = 500
_FENCE_RESERVE = 50  # characters for closing and reopening a code block


def add_sections(sections: Sequence[Section], document: HtmlDocument, path: PurePosixPath, result: ParseResult) -> None:
    """Add a record for each section that has text. `path` titles the text that has no heading."""
    has_title_heading = [section.level for section in sections if section.level == 1] == [1] and not sections[0].body
    stack = [Section(0, document.title, "", "")] if document.title and not has_title_heading else []
    for index, section in enumerate(sections):
        if section.level:
            heading = NUMBERING.sub("", _SECTION_NUMBER.sub("", section.heading)) or section.heading
            stack = [*(parent for parent in stack if parent.level < section.level), section._replace(heading=heading)]
        headings = [parent.heading for parent in stack] or [_format_file_name(path)]
        title, location = _join_headings(headings), SourceLocation("section", index)
        if not section.body:
            if section.level and not any(later.level > section.level for later in sections[index + 1 : index + 2]):
                result.ignored_counts[f'heading "{title}", which has no text'] += 1
            continue
        anchor = next((parent.anchor for parent in reversed(stack) if parent.anchor), section.anchor)
        url = document.url and document.url + (f"#{quote(anchor, safe='=:/')}" if anchor else "")
        # Askers type a question or a specific heading without its path.
        is_question = headings[-1].endswith(QUESTION_MARKS)
        aliases = headings[-1:] if is_question or _SPECIFIC_HEADING.search(headings[-1]) else []
        body = _ANSWER_LABEL.sub("", section.body) if is_question else section.body
        for number, part in enumerate(split_text(body, MAX_ANSWER_LENGTH), 1):
            questions = [title, *aliases] if number == 1 else [f"{title} ({number})"]
            result.add_record(location, questions, part, enabled=document.enabled, source_url=url, is_section=True)


def qualify_duplicate_titles(results: Sequence[ParseResult]) -> None:
    """If files of one source share a title, prefix their titles with the part of the path that differs."""
    names_by_title: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for result in results:
        for record in filter(_is_new_section, result.records):
            names_by_title[result.source, record.content.title].add(result.name)
    prefixes: dict[tuple[str, str], str] = {}
    for (source, _), names in names_by_title.items():
        paths = {name: PurePosixPath(name).with_suffix("").parts for name in names}
        shared_parts = set.intersection(*map(set, paths.values()))
        for name in names if len(names) > 1 else ():
            prefix = "/".join(part for part in paths[name] if part not in shared_parts) or PurePosixPath(name).name
            prefixes[source, name] = max(prefixes.get((source, name), ""), prefix, key=len)
    for result in results:
        if prefix := prefixes.get((result.source, result.name), ""):
            for index, record in enumerate(result.records):
                questions = (prefix + TITLE_SEPARATOR + record.content.title, *record.content.questions[1:])
                result.records[index] = record._replace(content=record.content._replace(questions=questions))


def _is_new_section(record: Record) -> bool:
    return record.content.is_section and not record.exported_from


def split_text(markdown: str, max_length: int) -> Iterator[str]:
    """Yield parts of at most `max_length`, ending between blocks if possible. A split code block is reopened."""
    fence = ""  # of the code block that is open at `offset`
    offset = 0
    while len(fence) + 1 + len(markdown) - offset > max_length + (not fence):
        window = markdown[offset : offset + max_length - _FENCE_RESERVE]
        breaks = (window.rfind(separator, len(window) // 2) for separator in ("\n\n", "\n", " "))
        text = window[: next((index + 1 for index in breaks if index >= 0), None)]
        opening, offset = fence, offset + len(text)
        for line in text.split("\n"):
            if (match := _FENCE.match(line)) and match[1].startswith(fence):
                fence = "" if fence else match[1]
        yield "\n".join(filter(None, (opening, text.strip("\n"), fence)))
    yield "\n".join(filter(None, (fence, markdown[offset:].strip("\n"))))


def _join_headings(headings: Sequence[str]) -> str:
    """Omit repeated headings and a title such as "FAQ". A path that is too long loses its first headings."""
    *parents, last = headings
    parts = [*dict.fromkeys(text for text in parents if text != last and not FAQ_TITLE.fullmatch(text)), last]
    while len(parts) > 1 and len(TITLE_SEPARATOR.join(parts)) > _MAX_TITLE_LENGTH:
        del parts[0]
    return TITLE_SEPARATOR.join(parts)[:_MAX_TITLE_LENGTH]


def _format_file_name(path: PurePosixPath) -> str:
    name = path.parent.name if path.stem.lower() in ("index", "_index", "readme") and path.parent.name else path.stem
    return re.sub(r"[-_]+", " ", name).strip() or path.name
