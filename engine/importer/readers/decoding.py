"""Decoding of text files, and line preprocessing for Markdown, .qna and labeled text."""

import codecs
import io
import re
from pathlib import Path

from charset_normalizer import from_bytes

from askwell.engine.importer.readers.comments import COMMENT_START, remove_comments
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError

_ENCODINGS = ["utf_16", "utf_32", "gb18030", "cp950", "cp1252"]
_SAMPLE_BYTES = 2_000_000  # the sample size for encoding detection; the entire file must still decode
type NumberedLine = tuple[int, str]

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|^[\ufeff\u200b]+")  # ANSI color codes, and BOMs from concatenated files


def open_text(path: Path, result: ParseResult) -> io.TextIOWrapper:
    return _decode_text(path.read_bytes(), result)


def _decode_text(data: bytes, result: ParseResult) -> io.TextIOWrapper:
    """Detect the encoding of `data`, and return a text stream with universal newlines."""
    candidates = ["utf_8"] if _is_utf8(data) else _ENCODINGS
    match = from_bytes(data, cp_isolation=candidates, steps=1, chunk_size=_SAMPLE_BYTES).best()
    if match is None or (match.encoding == "utf_8" and data.count(0) > 1 + len(data) // 50):
        raise UnreadableFileError(
            "It is damaged, or not text in UTF-8, UTF-16, GBK, Big5 or Windows-1252. Save it as UTF-8."
        )
    if not match.encoding.startswith("utf"):
        result.guessed_encoding = match.encoding
    return io.TextIOWrapper(io.BytesIO(data), "utf_8_sig" if match.encoding == "utf_8" else match.encoding)


def _is_utf8(data: bytes) -> bool:
    """Checked first, because the detector misclassifies some short or truncated UTF-8 files as GBK."""
    try:
        codecs.getincrementaldecoder("utf_8")().decode(data)
    except UnicodeDecodeError:
        return False
    return True


def decode_lines(data: bytes, result: ParseResult) -> list[str]:
    """Decode `data` without the invisible characters that would prevent a heading or label from matching."""
    return [_INVISIBLE.sub("", line).replace("\xa0", " ").rstrip() for line in _decode_text(data, result)]


def read_lines(path: Path, result: ParseResult) -> list[str]:
    return decode_lines(path.read_bytes(), result)


def drop_comment_lines(lines: list[str], result: ParseResult) -> list[NumberedLine]:
    """Remove comments, which can span entries, and pair each remaining line with its original line number."""
    text = "\n".join(lines)
    if not COMMENT_START.search(text):
        return list(enumerate(lines, 1))
    uncommented = remove_comments(text)
    result.ignored_counts["comments"] += uncommented.comment_count
    if uncommented.unclosed_line_number:
        location = SourceLocation("line", uncommented.unclosed_line_number)
        result.report_skipped(location, "a comment that is not closed, and the rest of the file")
    return list(zip(uncommented.line_numbers, uncommented.lines, strict=True))
