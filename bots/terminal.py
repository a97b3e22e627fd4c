"""The terminal interface: `askwell ask` and `askwell chat`."""

import json
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import BinaryIO

from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import Asker, LoggedAnswer
from askwell.engine.results import AnswerResult
from askwell.engine.text.formatting import escape_control_characters
from askwell.engine.text.validation import MAX_QUESTION_LENGTH, replace_invalid_characters

PLATFORM = "terminal"
_MAX_LINE_BYTES = 4 * MAX_QUESTION_LENGTH + 4  # enough to detect that a question is too long
_MAX_JSON_LINE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Terminal:
    answers: AnswerService
    as_json: bool = False
    explain: bool = False
    show_titles: bool = True

    def answer_question(self, question: str, conversation: str | int | None = None) -> LoggedAnswer:
        answer = self.answers.answer_question(question, Asker.from_request(PLATFORM, "local", "local", conversation))
        if self.as_json:
            details = _build_details(answer.result) if self.explain else {}
            _print_text(json.dumps(answer.to_json() | details, ensure_ascii=False))
            return answer
        lines = [
            "\n\n".join(_format_answer(part, bool(answer.parts), self.show_titles) for part in answer.parts or [answer])
        ]
        lines += [f"  {number}. {entry['question']}" for number, entry in enumerate(answer.suggestions, 1)]
        _print_text("\n".join([*lines, *(_format_explanation(answer.result) if self.explain else ())]))
        return answer

    def answer_lines(self, stream: BinaryIO) -> None:
        for line in _read_lines(stream, _MAX_LINE_BYTES):
            self.answer_question(line)

    def answer_json_lines(self, stream: BinaryIO) -> int:
        """Return the number of invalid lines. With `as_json`, each gets an output line, to keep lines aligned."""
        error_count = 0
        for number, line in enumerate(_read_lines(stream, _MAX_JSON_LINE_BYTES), 1):
            if request := _parse_request(line):
                self.answer_question(*request)
            elif line.strip():
                error_count += 1
                error = (
                    f'Input line {number} is not JSON like {{"question": "...", "conversation": "42"}}, up to 1 MiB.'
                )
                print(error, file=sys.stderr)
                if self.as_json:
                    _print_text(json.dumps({"error": error}))
        return error_count

    def run_chat(self) -> None:
        if sys.stdin.isatty():
            print("Ask in English or Chinese. Ctrl-D ends the chat.")
        conversation = uuid.uuid4().hex
        lines = _prompt_lines() if sys.stdin.isatty() else _echo_lines(_read_lines(sys.stdin.buffer, _MAX_LINE_BYTES))
        for question in lines:
            if question.strip():
                self.answer_question(question, conversation)
            print()


def _parse_request(line: str) -> tuple[str, str | int | None] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(request := json.loads(line), dict):
            question, conversation = request.get("question"), request.get("conversation")
            if isinstance(question, str) and isinstance(conversation, str | int | None):
                return question, conversation
    return None


def _format_answer(answer: LoggedAnswer, is_part: bool, show_title: bool) -> str:
    heading = (answer.title or answer.question) if is_part else answer.title if show_title else None
    suffix = " (generated)" if answer.outcome == "generated" and answer.entry_id is None else ""
    return "\n".join(
        filter(None, [heading and f"[{heading}]", (answer.passage or answer.reply) + suffix, answer.source_url])
    )


def _print_text(text: str) -> None:
    print(escape_control_characters(text), flush=True)


def _read_lines(stream: BinaryIO, max_bytes: int) -> Iterator[str]:
    """Each line is truncated to `max_bytes`."""
    while line := stream.readline(max_bytes):
        chunk = line
        while len(chunk) == max_bytes and not chunk.endswith(b"\n"):
            chunk = stream.readline(max_bytes)
        yield line.decode("utf-8-sig", errors="replace").rstrip("\r\n")


def _prompt_lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` its history and editing keys)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield replace_invalid_characters(input("> "))
    print()


def _echo_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        _print_text(f"> {line[:200]}")
        yield line


def _build_details(result: AnswerResult) -> dict[str, object]:
    candidates = [asdict(candidate) for candidate in result.candidates]
    for candidate in candidates:
        candidate["evidence"] = candidate.pop("features")  # the documented key
    return {"candidates": candidates, "keywords": [asdict(keyword) for keyword in result.confidence.keywords]}


def _format_explanation(result: AnswerResult) -> Iterator[str]:
    confidence, candidates = result.confidence, result.candidates
    yield f"\n{result.outcome}: score {result.score:.2f}, keyword confidence {result.keyword_confidence:.2f}"
    yield f"\nKeywords (soft {confidence.soft:.2f}, exact {confidence.exact:.2f})\n  credit  weight"
    for keyword in confidence.keywords:
        yield f"  {keyword.credit:6.2f}  {keyword.weight:6.2f}  {keyword.word}{'' if keyword.hit else ' (missed)'}"
    if conflict := confidence.conflict:
        yield f'Conflict ({conflict.kind}): asked "{conflict.query_text}", stored "{conflict.stored_text}"'
    if candidates:
        yield "\nCandidates\n   score   entry"
        yield from (f"  {entry.score:6.2f}  {f'#{entry.entry_id}':>6}  {entry.title}" for entry in candidates)
        yield f"\n{'Features':26}" + "".join(f"{f'#{entry.entry_id}':>7}" for entry in candidates)
        for name in candidates[0].features:
            yield f"  {name:24}" + "".join(f"{entry.features[name]:7.2f}" for entry in candidates)
