"""Format-independent cleanup of imported questions and answers."""

import re
from collections.abc import Callable

from askwell.engine.importer.readers.comments import COMMENT_START, iter_code_and_prose, remove_comments
from askwell.engine.importer.readers.html_answers import WORD_CHARACTER, convert_html
from askwell.engine.knowledge.models import clean_text

_MARKDOWN_SYNTAX = re.compile(r"`|\*\*\S|\]\(|^(?:#+|[-*]) ", re.MULTILINE)
_MAY_HIDE_TEXT = re.compile(r"<(?:script|style|head|title)\b|<[^<>]*(?:\bhidden|display: ?none)", re.IGNORECASE)
_BOLD = re.compile(r"(?<![*\\])\*\*(?P<leading> *+)(?P<text>[^*\n]*[^*\s])(?P<trailing> *+)\*\*(?!\*)")
# Text between two pairs of asterisks in a glob, a call with **kwargs, or two footnote marks.
_NOT_A_PHRASE = re.compile(r"^(?:[/.,]|kw|args)|[-+/=,(]$|[a-z]{2}[.!?] ")
_NEEDS_SPACE = re.compile(r"[^\s.,;:!?)]")
_OPERAND_BEFORE = re.compile(r"(?:\b[A-Za-z]|[\d)]) ?\Z")
_OPERAND_AFTER = re.compile(r" ?(?:[A-Za-z]\b|[\d(])")


def clean_answer(answer: str, warn: Callable[[str], None]) -> str:
    """Convert `answer` to Markdown without comments, calling `warn` once for each kind of change."""
    uncommented = clean_text(drop_comments(answer.replace("\xa0", " "), warn))
    converted = uncommented if has_inline_html(uncommented) else convert_html(uncommented)
    if converted != uncommented:
        warn("Converted from HTML to Markdown")
    repaired = _repair_bold(converted)
    if repaired != converted:
        warn("Spaces moved out of **bold** markers")
    return repaired


def has_inline_html(answer: str) -> bool:
    """Whether `answer` is Markdown that may contain tags. It is stored unchanged, and converted when it is sent."""
    if "<" not in answer or answer.startswith("<p"):
        return False
    return _MARKDOWN_SYNTAX.search(answer) is not None and not _MAY_HIDE_TEXT.search(answer)


def drop_comments(text: str, warn: Callable[[str], None]) -> str:
    if not COMMENT_START.search(text):
        return text
    uncommented = remove_comments(clean_text(text))
    if uncommented.unclosed_line_number:
        warn("Check, a comment is not closed, so all text after it was dropped")
    elif uncommented.comment_count:
        warn("A comment was dropped")
    return "\n".join(uncommented.lines)


def _repair_bold(answer: str) -> str:
    """Move spaces out of bold markers, as in `** Power button**`, which QnA Maker writes."""
    if "** " not in answer and " **" not in answer:
        return answer
    pieces = iter_code_and_prose(answer)
    return "".join(piece if is_code else _BOLD.sub(_move_spaces_outside, piece) for piece, is_code in pieces)


def _move_spaces_outside(bold: re.Match[str]) -> str:
    if not (bold["leading"] or bold["trailing"]):
        return bold[0]
    before, after = bold.string[max(bold.start() - 3, 0) : bold.start()], bold.string[bold.end() : bold.end() + 3]
    is_phrase = sum(map(str.isalpha, bold["text"])) > 1 and not _NOT_A_PHRASE.search(bold["text"])
    is_power = _OPERAND_AFTER.match(after) and (_OPERAND_BEFORE.search(before) or after.strip()[:1].isdigit())
    if not is_phrase or (is_power and bold["leading"] and bold["trailing"]):
        return bold[0]
    # Markers adjacent to an ASCII word would be sent literally.
    leading = " " if WORD_CHARACTER.match(before[-1:]) or (bold["leading"] and before[-1:].strip()) else ""
    trailing = " " if WORD_CHARACTER.match(after) or (bold["trailing"] and _NEEDS_SPACE.match(after)) else ""
    return f"{leading}**{bold['text']}**{trailing}"
