"""The columns and cell formats of the knowledge export and the to-do sheet."""

import re
import zlib
from collections.abc import Iterable

KNOWLEDGE_COLUMNS = ("entry_id", "source", "question", "answer", "enabled", "counter_example")
KNOWLEDGE_KEYS = ("entry_id", "source", "questions", "answer", "enabled", "counter_examples")  # in JSON Lines
SECTION_COLUMNS = ("source_url", "is_section")  # appended to either, if any entry came from a document
TODO_COLUMNS = (
    "question",
    "answer",
    "times",
    "examples",
    "unknown_keywords",
    "nearest_entry",
    "pressed_suggestion",
    "log_ids",
    "checksum",
)
IGNORE_WORDS = ("ignore", "忽略")
LOG_IDS_PREFIX = "log:"  # prevents a spreadsheet from parsing "3-5" as a date
MAX_TODO_EXAMPLES = 8
_CHECKSUM_PREFIX = "crc:"

_ID_RANGE = re.compile(r"(\d{1,15})(?:-(\d{1,15}))?")


def format_log_ids(ids: Iterable[int]) -> str:
    """Format `ids` as ranges, such as `log:3 8 15-19`."""
    return LOG_IDS_PREFIX + " ".join(format_ranges(ids))


def compute_question_checksum(log_id: int, question: str) -> str:
    """Hash `log_id` and `question` to six hexadecimal digits, to detect ids that were reused after a restore."""
    return f"{zlib.crc32(f'{log_id} {question}'.encode()) >> 8:06x}"


def format_checksums(checksums: Iterable[str]) -> str:
    return _CHECKSUM_PREFIX + "".join(checksums)


def parse_checksums(cell: str) -> set[str]:
    return set(re.findall("[0-9a-f]{6}", cell.lower().removeprefix(_CHECKSUM_PREFIX)))


def format_ranges(ids: Iterable[int]) -> list[str]:
    runs: list[list[int]] = []
    for id_ in sorted(set(ids)):
        if runs and runs[-1][1] == id_ - 1:
            runs[-1][1] = id_
        else:
            runs.append([id_, id_])
    return [str(first) if first == last else f"{first}-{last}" for first, last in runs]


def parse_log_ids(cell: str) -> tuple[range, ...]:
    return tuple(range(int(first), int(last or first) + 1) for first, last in _ID_RANGE.findall(cell))
