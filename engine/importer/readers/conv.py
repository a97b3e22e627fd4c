"""Chat corpora in xiaohuangji's .conv layout: `E` between dialogues, and `M` before each turn."""

import re
from pathlib import Path

from askwell.engine.importer.readers.decoding import open_text
from askwell.engine.importer.results import ParseResult, SourceLocation, enumerate_locations

_SAMPLE_LENGTH = 20_000
_TOKEN_SEPARATOR = re.compile(r"(.)/")  # consumes the preceding character, so that a "/" token is preserved


def read_conv(path: Path, result: ParseResult) -> None:
    text = open_text(path, result)
    sample = [line for line in text.readlines(_SAMPLE_LENGTH) if line.startswith("M ")]
    is_tokenized = sum("/" in line for line in sample) * 2 > len(sample)
    result.layouts.append("dialogues" + (", with / between tokens" if is_tokenized else ""))
    text.seek(0)
    turns: list[tuple[SourceLocation, str]] = []
    for location, line in enumerate_locations(text, "line"):
        marker, _, turn = line.strip().partition(" ")
        if marker == "M":
            turns.append((location, _TOKEN_SEPARATOR.sub(r"\1", turn) if is_tokenized else turn))
        elif marker == "E" and not turn:
            result.add_conversation(turns)
            turns = []
        elif marker:
            result.report_skipped(location, "neither E nor a turn that starts with M")
    result.add_conversation(turns)
