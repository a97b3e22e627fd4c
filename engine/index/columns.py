"""Columnar storage for entries, their rows, and the words and n-grams of those rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Bools, Floats, Ints, expand_ranges, normalize_vectors
from askwell.engine.blas import multiply_matrices
from askwell.engine.index.ngrams import Ngrams

QUESTION, COUNTER_EXAMPLE, ANSWER = 0, 1, 2  # row types, in storage order. An answer has one row per passage


@dataclass(frozen=True)
class IndexColumns:
    """A field's prefix names its first axis. Index only with integer arrays, which `concatenate` supports."""

    entry_id: Ints
    entry_fingerprint: Ints  # a hash of the answer and the questions
    entry_answer_key: Ints
    entry_languages: Bools  # (entries, 2): whether it has a non-Chinese question, and a Chinese one
    entry_question_count: Ints
    entry_first_row: Ints
    entry_answer_row: Ints  # its first passage
    entry_passage_count: Ints
    entry_is_section: Bools
    entry_centroid: Ints  # (entries, dimension) int8
    entry_text_start: Ints
    entry_text_size: Ints
    text: Ints  # each entry's title, a NUL and its answer, as UTF-8
    entry_url_start: Ints
    entry_url_size: Ints
    url_text: Ints  # each entry's source URL, as UTF-8

    row_entry: Ints
    row_type: Ints
    row_key: Ints  # a hash of the encoder's input, for reusing vectors
    row_vectors: Ints  # (rows, 2, dimension) int8
    row_quote_span: Ints  # (rows, 2): the character offsets in the answer of the slice that contains a passage
    row_heading_word_count: Ints  # the words after the last separator of a heading path, or else all of them
    row_word_start: Ints
    row_word_count: Ints
    row_ngram_start: Ints
    row_ngram_count: Ints
    row_text_start: Ints
    row_text_size: Ints
    question_text: Ints  # each question row's folded text, as UTF-8

    word_key: Ints
    word_type: Ints
    word_vector: Ints  # (words, dimension) int8
    word_scale: Floats

    ngram_column: Ints
    ngram_weight: Floats

    def get_question_rows(self, entries: Ints, max_per_entry: int) -> Ints:
        counts = np.minimum(self.entry_question_count[entries], max_per_entry)
        return expand_ranges(self.entry_first_row[entries], counts)

    def get_passage_rows(self, entries: Ints) -> tuple[Ints, Ints]:
        """Return the concatenated passage rows of `entries`, and each entry's passage count."""
        counts = self.entry_passage_count[entries]
        return expand_ranges(self.entry_answer_row[entries], counts), counts

    def is_document(self, entries: Ints) -> Bools:
        """Return whether each entry is a section or has a long answer."""
        return self.entry_is_section[entries] | (self.entry_passage_count[entries] > 1)

    def get_source_url(self, entry: int) -> str | None:
        entries = np.array([entry])
        start, size = self.entry_url_start[entries].item(), self.entry_url_size[entries].item()
        return self.url_text[start : start + size].tobytes().decode() or None

    def get_word_indices(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the concatenated word indices of `rows`, and each row's word count."""
        counts = self.row_word_count[rows]
        return expand_ranges(self.row_word_start[rows], counts), counts

    def get_row_vectors(self, rows: Ints) -> Floats:
        return normalize_vectors(self.row_vectors[rows].astype(np.float32))

    def get_centroids(self, entries: Ints) -> Floats:
        return normalize_vectors(self.entry_centroid[entries].astype(np.float32))

    def compute_word_cosines(self, words: Ints, vectors: Floats) -> Floats:
        # (words,), (vectors, dimension) -> (words, vectors)
        products = multiply_matrices(self.word_vector[words].astype(np.float32), vectors.T)
        cosines: Floats = products * self.word_scale[words][:, None]
        return cosines

    def get_ngrams(self, rows: Ints) -> Ngrams:
        counts = self.row_ngram_count[rows]
        indices = expand_ranges(self.row_ngram_start[rows], counts)
        return Ngrams(counts, self.ngram_column[indices], self.ngram_weight[indices])

    def get_titles_and_answers(self, entries: Ints) -> list[list[str]]:
        spans = zip(self.entry_text_start[entries].tolist(), self.entry_text_size[entries].tolist(), strict=True)
        return [self.text[start : start + size].tobytes().decode().split("\0", 1) for start, size in spans]

    def get_question_text(self, row: int) -> str:
        rows = np.array([row])
        start, size = int(self.row_text_start[rows][0]), int(self.row_text_size[rows][0])
        return self.question_text[start : start + size].tobytes().decode()

    def concatenate(self, other: Self) -> Self:
        """Return a view of `self` followed by `other`, without copying `self`."""
        offsets = {
            "entry_first_row": len(self.row_entry),
            "entry_answer_row": len(self.row_entry),
            "entry_url_start": len(self.url_text),
            "entry_text_start": len(self.text),
            "row_text_start": len(self.question_text),
            "row_entry": len(self.entry_id),
            "row_word_start": len(self.word_key),
            "row_ngram_start": len(self.ngram_column),
        }
        views: dict[str, Any] = {
            name: _ConcatenatedView(getattr(self, name), array + offsets[name] if name in offsets else array)
            for name, array in vars(other).items()
        }
        return type(self)(**views)


class _ConcatenatedView:
    def __init__(self, first: NDArray[Any], second: NDArray[Any]) -> None:
        self._first, self._second = first, second

    def __len__(self) -> int:
        return len(self._first) + len(self._second)

    def __getitem__(self, indices: Ints | slice) -> NDArray[Any]:
        split = len(self._first)
        if isinstance(indices, slice):  # one text, which never spans both arrays
            in_first = indices.start < split
            return self._first[indices] if in_first else self._second[indices.start - split : indices.stop - split]
        values: NDArray[Any] = self._first[np.minimum(indices, split - 1)] if split else self._second[indices]
        in_second = indices >= split
        values[in_second] = self._second[indices[in_second] - split]
        return values
