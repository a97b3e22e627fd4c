"""Bot Framework's .qna files."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from askwell.engine.importer.readers.decoding import NumberedLine, drop_comment_lines, read_lines
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError

_QUESTION = re.compile(r"#+\s*\?(.*)")
_SYNONYMS = re.compile(r"\$([^:]+):\s*qna-alterations\s*=", re.IGNORECASE)
_SECTION = re.compile(r"\*\*(filters|prompts):?\*\*", re.IGNORECASE)
_LINK = re.compile(r"(-\s*)?\[[^\[\]]*\]\([^()]*\)")
_ESCAPED_HEADING = re.compile(r"^\\#", re.MULTILINE)


def read_qna(path: Path, result: ParseResult) -> None:
    result.layouts.append("Bot Framework .qna")
    lines = iter(drop_comment_lines(read_lines(path, result), result))
    location = SourceLocation("line", 1)
    questions: list[str] = []  # of the entry whose answer has not been read yet
    synonyms: list[tuple[SourceLocation, list[str]]] = []
    current_list: list[str] = []  # receives list items: `questions`, a synonym group, or a discarded list
    for number, raw_line in lines:
        line = raw_line.strip()
        if opening := _QUESTION.match(line):
            if questions:
                result.report_skipped(location, "no answer")
            location, questions = SourceLocation("line", number), [opening[1]]
            current_list = questions
        elif line.startswith("```"):
            answer = _read_fenced_block(lines)
            result.add_record(location if questions else SourceLocation("line", number), questions, answer)
            questions, current_list = [], []
        elif word := _SYNONYMS.match(line):
            current_list = [word[1]]
            synonyms.append((SourceLocation("line", number), current_list))
        elif section := _SECTION.match(line):
            result.ignored_counts[section[1].lower()] += 1
            current_list = []
        elif _LINK.fullmatch(line):
            result.ignored_counts["links to other files or entries"] += 1
        elif line.startswith(("-", "* ", "+ ")):
            current_list.append(line[1:])
    if questions:
        result.report_skipped(location, "no answer")
    for group_location, words in synonyms:
        result.add_synonyms(group_location, words)


def _read_fenced_block(lines: Iterator[NumberedLine]) -> str:
    """Consume `lines` through the closing fence, and return the enclosed text."""
    body: list[str] = []
    for number, line in lines:
        if _QUESTION.match(line):
            raise UnreadableFileError(f"The answer before the question in line {number} has no closing ```.")
        before, fence, after = line.rpartition("```")
        if fence and not after.strip():
            return _ESCAPED_HEADING.sub("#", textwrap.dedent("\n".join([*body, before])))
        body.append(line)
    raise UnreadableFileError("Its last answer has no closing ```. The file may be truncated.")
