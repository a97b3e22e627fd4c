"""FastGPT backups: the columns `q` and `a`, and searchable texts in `index` columns."""

import re
from collections.abc import Iterable, Iterator

INDEX_COLUMNS = ("index", "indexes")

_FORMULA_ESCAPE = re.compile(r"^'(?=[=+\-@|])")
_TITLE_PREFIX = re.compile(r"\A# [^\n]*\n")  # the optional name of the collection
_LIST_NUMBER = re.compile(r"^\d+\. ", re.MULTILINE)
_MIN_CHUNK_LENGTH = 40  # a shorter text from inside the answer is a keyword that the author chose


def unescape_fastgpt_formula(cell: str) -> str:
    return _FORMULA_ESCAPE.sub("", cell)


def iter_index_questions(indexes: Iterable[str], question: str, answer: str) -> Iterator[str]:
    """Yield the author-written `indexes`, excluding those that FastGPT generates from `question` and `answer`."""
    compact_question, compact_answer = _remove_whitespace(question), _remove_whitespace(answer)
    for index in indexes:
        text = _TITLE_PREFIX.sub("", index.strip())
        compact = _remove_whitespace(text).removesuffix("...").removeprefix(compact_question)
        if text.isdigit() or _is_chunk(compact, compact_answer):  # `index` is usually the row number
            continue
        lines, number_count = _LIST_NUMBER.subn("", text)
        yield from lines.split("\n") if number_count > 1 else [text]


def _is_chunk(text: str, answer: str) -> bool:
    return answer.startswith(text) or answer.endswith(text) or (len(text) >= _MIN_CHUNK_LENGTH and text in answer)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
