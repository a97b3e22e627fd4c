"""jieba, with its dictionary parsed on demand: parsing all 349,000 words takes a second and 50 MB."""

import io
import threading
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

with warnings.catch_warnings(action="ignore"):  # jieba's source has invalid escape sequences
    import jieba


class _DictionaryFile(NamedTuple):
    data: bytes  # one "word frequency tag" a line
    ranges: dict[str, list[slice]]  # first character -> the byte ranges of its lines
    total_frequency: int


class Segmenter(Mapping[str, int]):
    """A private `jieba.Tokenizer`, and the mapping of its words to frequencies. Every prefix of a word maps to 0."""

    def __init__(self) -> None:
        self._file = _index_dictionary_file()
        self._unloaded = set(self._file.ranges)
        self._lock = threading.Lock()
        # `initialize` would log to stderr and write a cache to the system's temporary directory.
        self._tokenizer = jieba.Tokenizer()
        self._tokenizer.total, self._tokenizer.initialized = self._file.total_frequency, True
        self._frequencies: dict[str, int] = self._tokenizer.FREQ

    def find_spans(self, text: str) -> list[tuple[int, int]]:
        self._load_words(text)
        return [(start, end) for _, start, end in self._tokenizer.tokenize(text)]

    def add_word(self, word: str) -> None:
        self._load_words(word)
        self._tokenizer.add_word(word)

    def __contains__(self, word: Any) -> bool:
        self._load_words(word[:1])
        return word in self._frequencies

    def __getitem__(self, word: str) -> int:
        self._load_words(word[:1])
        return self._frequencies[word]

    def __iter__(self) -> Iterator[str]:
        self._load_words("".join(self._file.ranges))
        return iter(self._frequencies)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _load_words(self, first_characters: str) -> None:
        if self._unloaded.isdisjoint(first_characters):
            return
        with self._lock:
            characters = self._unloaded.intersection(first_characters)
            lines = b"".join(self._file.data[span] for each in characters for span in self._file.ranges[each])
            self._frequencies.update(jieba.Tokenizer.gen_pfdict(io.BytesIO(lines))[0])
            self._unloaded -= characters  # last, because the check above takes no lock


@cache
def get_default_segmenter() -> Segmenter:
    """Return the shared instance, which has no custom words."""
    return Segmenter()


@cache
def _index_dictionary_file() -> _DictionaryFile:
    data = files(jieba).joinpath(jieba.DEFAULT_DICT_NAME).read_bytes()
    codes = np.frombuffer(data, np.uint8)
    _, frequency_ends, line_ends = np.flatnonzero(codes <= ord(" ")).reshape(-1, 3).T
    total_frequency, digit_indices, place_value = 0, frequency_ends - 1, 1
    while len(digit_indices):  # from each number's last digit, until the space before it
        digits = codes[digit_indices].astype(np.int64) - ord("0")
        total_frequency += place_value * int(digits[digits >= 0].sum())
        digit_indices, place_value = digit_indices[digits >= 0] - 1, place_value * 10

    # The file is nearly sorted, so consecutive lines share their first three bytes: one Han character.
    starts = np.r_[0, line_ends[:-1] + 1]
    is_new_range = np.any([np.diff(codes[starts + offset]) for offset in range(3)], axis=0)
    ranges: dict[str, list[slice]] = {}
    for start, end in pairwise([0, *starts[1:][is_new_range].tolist(), len(data)]):
        ranges.setdefault(data[start : start + 4].decode(errors="ignore")[0], []).append(slice(start, end))
    return _DictionaryFile(data, ranges, total_frequency)
