"""Text files: lines labeled `Q:` and `A:`, or else a table, as in Excel's "Unicode Text" format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path

from askwell.engine.importer.readers.decoding import NumberedLine, drop_comment_lines, read_lines
from askwell.engine.importer.readers.delimited import read_delimited
from askwell.engine.importer.readers.headers import get_role, is_marked_internal
from askwell.engine.importer.readers.roles import ColumnRole
from askwell.engine.importer.results import QUESTION_MARKS, ParseResult, SourceLocation
from askwell.engine.text.validation import MAX_QUESTION_LENGTH

_SAMPLE_LINES = 200
_NAME = (
    r"(?:\*\*)?(?:(?P<question>[qｑ]|question|问题?|問題?)|[aａ]|answer|答案?|回答)"
    r" ?\d*+ ?(?:\*\*[:：]|[:：](?:\*\*)?)"
)
_LIST_MARKER = r"(?:[-*•] +|\d+[.)、] *)(?!\W*q\d)"  # in an answer, "- Q1: March" is about a quarter
_LABEL = re.compile(rf"\s*+(?:{_LIST_MARKER})?{_NAME}", re.IGNORECASE)
_INLINE_LABEL = re.compile(rf"(?:(?<=[\s?？!！。;；])|(?=(?:回答|答案?)[:：])){_NAME}", re.IGNORECASE)
_OTHER_LABEL = re.compile(r"[^:：]{1,40}(?=[:：])")
_SENTENCE_END = re.compile(r"[?？!！.。](?:\*\*)?\s*$")


def read_plain_text(path: Path, result: ParseResult) -> None:
    lines = read_lines(path, result)
    if has_labels(list(enumerate(lines[:_SAMPLE_LINES]))):
        read_labeled_text(drop_comment_lines(lines, result), result)
    else:
        read_delimited(path, result)


def has_labels(lines: Sequence[NumberedLine]) -> bool:
    pieces = _split_inline_labels(lines[:_SAMPLE_LINES])
    return len({bool(label["question"]) for _, piece in pieces if (label := _LABEL.match(piece))}) == 2


def find_first_question(lines: Sequence[NumberedLine]) -> int:
    """Return the index of the first line that starts with a question label."""
    labels = (_LABEL.match(line) for _, line in lines)
    return next((index for index, label in enumerate(labels) if label and label["question"]), 0)


@dataclass
class _Pair:
    location: SourceLocation
    questions: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    is_open: bool = True  # whether a further question would share its answer
    has_internal_answer: bool = False

    def add_to_result(self, result: ParseResult) -> None:
        if self.has_internal_answer:
            result.report_skipped(self.location, "an answer that is labeled as internal")
        elif self.questions:
            result.add_record(self.location, self.questions, "\n".join(self.answer))


def read_labeled_text(lines: Sequence[NumberedLine], result: ParseResult) -> None:
    """Questions on consecutive lines share the answer that follows, which runs to the next question."""
    result.layouts.append("text with Q: and A: labels")
    pair = _Pair(SourceLocation("line", 1), is_open=False)
    for number, line in _split_inline_labels(lines):
        label = _LABEL.match(line)
        if label and label["question"]:
            if not pair.is_open:
                pair.add_to_result(result)
                pair = _Pair(SourceLocation("line", number))
            pair.questions.append(line[label.end() :])
        elif not pair.questions:
            continue
        elif _is_internal_answer(line):
            pair.has_internal_answer, pair.is_open = True, False
        elif pair.answer or label:
            pair.answer.append(line[label.end() :] if label and not pair.answer else line)
            pair.is_open = False
        else:
            # After a blank line or a complete question, this question's answer is missing or has no label.
            pair.is_open &= bool(line) and not pair.questions[-1].endswith(QUESTION_MARKS)
            if line and len(pair.questions[-1]) <= 2 * MAX_QUESTION_LENGTH:
                pair.questions[-1] += f" {line.strip()}"
    pair.add_to_result(result)


def _is_internal_answer(line: str) -> bool:
    label = _OTHER_LABEL.match(line)
    return label is not None and get_role(label[0]) is ColumnRole.ANSWER and is_marked_internal(label[0])


def _split_inline_labels(lines: Sequence[NumberedLine]) -> Iterator[NumberedLine]:
    """Split lines before inline labels, so that `Q: … A: …` is parsed as two lines."""
    for index, (number, line) in enumerate(lines):
        label = _LABEL.match(line)
        if not label or not _INLINE_LABEL.search(line, label.end()):
            yield number, line
            continue
        next_line = next((text for _, text in lines[index + 1 : index + 3] if text), "")
        next_label = _LABEL.match(next_line)
        starts = _find_label_starts(line, label, answer_follows=bool(next_label and not next_label["question"]))
        yield from ((number, line[start:end].rstrip()) for start, end in pairwise([0, *starts, len(line)]))


def _find_label_starts(line: str, first: re.Match[str], *, answer_follows: bool) -> Iterator[int]:
    """Yield label offsets. Labels must alternate and end with an answer, since `Plan A:` can be ordinary text."""
    runs = [list(run) for _, run in groupby([first, *_INLINE_LABEL.finditer(line, first.end())], _is_question)]
    if _is_question(runs[-1][0]) != answer_follows:
        runs.pop()
    for run in runs[1:]:
        starts = [label.start() for label in run]
        after_sentence = (start for start in starts if _SENTENCE_END.search(line, max(start - 8, 0), start))
        yield next(after_sentence, starts[-1] if _is_question(run[0]) else starts[0])


def _is_question(label: re.Match[str]) -> bool:
    return bool(label["question"])
