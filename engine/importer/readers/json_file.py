"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from askwell.engine.importer.readers.decoding import open_text
from askwell.engine.importer.readers.document import build_syntax_error, read_document
from askwell.engine.importer.readers.items import read_items
from askwell.engine.importer.results import ParseResult, SourceLocation, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt

_NOT_SPACE = re.compile(r"\S")


def read_json(path: Path, result: ParseResult) -> None:
    values = _iter_values(open_text(path, result).read())
    first_values = list(islice(values, 2))
    if len(first_values) == 1:
        read_document(first_values[0][1], result)
    else:
        read_items(chain(first_values, values), result)


def _iter_values(text: str) -> Iterator[tuple[SourceLocation, Any]]:
    """Yield each top-level JSON value in `text`. Numbers are kept as strings, to preserve their formatting."""
    decoder = json.JSONDecoder(object_pairs_hook=_build_object, parse_int=str, parse_float=str, strict=False)
    line, start, end = 1, 0, 0
    while match := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, match.start())
        start = match.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise build_syntax_error("JSON", error.msg.removesuffix(" at"), text, error.lineno) from None
        except RecursionError:
            raise UnreadableFileError("It is nested too deeply to be a FAQ.") from None
        yield SourceLocation("line", line), value


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs) and (keys := [key for key, value in pairs if members[key] != value]):
        raise UnreadableFileError(f"An object has the key {format_excerpt(keys[0])} twice, with different values.")
    return members
