"""Building a segment from entries."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Ints, KeyMap, compute_offsets, expand_ranges, normalize_vectors, quantize_rows
from askwell.engine.encoder.encoder import LAST_LAYER, Encoder
from askwell.engine.index.bm25 import Bm25Index, Bm25Statistics
from askwell.engine.index.columns import ANSWER, COUNTER_EXAMPLE, QUESTION, IndexColumns
from askwell.engine.index.full_text import FullTextIndex
from askwell.engine.index.ngrams import NgramVectorizer
from askwell.engine.index.segment import Segment, TermCounts
from askwell.engine.knowledge.models import Entry
from askwell.engine.progress import ProgressCallback
from askwell.engine.text.normalization import fold_text, strip_punctuation
from askwell.engine.text.passages import Passage, split_passages
from askwell.engine.text.tokenization import Lexicon, TokenizedText, WordType, find_proper_names, hash_text
from askwell.engine.text.validation import detect_language

OPENING_LENGTH = 150  # in characters
_HEADING_SEPARATORS = (" › ", " > ")
_BATCH_SIZE = 200

type _RowColumns = dict[str, NDArray[Any]]
"""The fields of `IndexColumns` that depend only on each row's text."""


class _RowText(NamedTuple):
    original: str
    folded: str  # with synonyms replaced
    stripped: str  # `folded` without punctuation
    encoded_length: int  # of the prefix of `folded` that the encoder reads


class SegmentBuilder:
    def __init__(
        self, lexicon: Lexicon, encoder: Encoder, cache: IndexColumns | None, openings_only: bool = False
    ) -> None:
        """The vectors of rows that are in `cache` are copied instead of encoded again.

        With `openings_only`, only the first OPENING_LENGTH characters of a long answer are encoded.
        """
        self._lexicon, self._encoder, self._cache, self._openings_only = lexicon, encoder, cache, openings_only
        keys = cache.row_key[np.arange(len(cache.row_key))] if cache and encoder.width else np.zeros(0, int)
        self._cached_rows = KeyMap.from_keys(keys)

    def build(self, entries: Sequence[Entry], progress: ProgressCallback, base: Segment | None = None) -> Segment:
        """A delta segment is searched together with `base`, so it uses the term statistics of `base`."""
        passages = [split_passages(entry.answer) for entry in entries]
        texts = [text for pair in zip(entries, passages, strict=True) for text in _get_row_texts(*pair)]
        folded = [fold_text(text) for text in texts]
        replaced = [self._lexicon.replace_synonyms(text) for text in folded]
        stripped = [strip_punctuation(text) for text in replaced]
        normalized = stripped if replaced == folded else [strip_punctuation(text) for text in folded]
        type_counts = np.array([(len(entry.all_questions), len(entry.counter_examples), 0) for entry in entries])
        type_counts[:, ANSWER] = list(map(len, passages))
        type_order = np.array([QUESTION, COUNTER_EXAMPLE, ANSWER], np.int8)
        row_types = np.repeat(np.tile(type_order, len(entries)), type_counts.ravel())
        phrasing_rows = np.flatnonzero(row_types != ANSWER)
        vectorizer = base.vectorizer if base else NgramVectorizer.fit([stripped[row] for row in phrasing_rows])
        lengths = np.array(list(map(len, replaced)))
        if self._openings_only:
            lengths[row_types == ANSWER] = _limit_to_openings(lengths[row_types == ANSWER], type_counts[:, ANSWER])
        row_texts = list(map(_RowText, texts, replaced, stripped, lengths.tolist(), strict=True))
        rows = self._encode_rows(row_texts, vectorizer, progress)
        rows["row_quote_span"] = np.zeros((len(texts), 2), np.int32)
        rows["row_quote_span"][row_types == ANSWER] = [(item.start, item.end) for items in passages for item in items]
        columns = _build_columns(entries, type_counts, row_types, replaced, rows)
        term_counts = TermCounts.build(columns, np.arange(len(entries)))
        exact_rows = KeyMap.from_keys(np.array([hash_text(normalized[row]) for row in phrasing_rows]), phrasing_rows)
        full_text = FullTextIndex.build(columns, replaced, base.full_text if base else None)
        return Segment(
            columns, term_counts, _build_bm25(columns, phrasing_rows, base), full_text, vectorizer, exact_rows
        )

    def _encode_rows(
        self, texts: list[_RowText], vectorizer: NgramVectorizer, progress: ProgressCallback
    ) -> _RowColumns:
        progress("Indexing", 0, len(texts))
        results = []
        # Only the encoder releases the GIL, so without one, more threads only add contention.
        pool = ThreadPoolExecutor(os.cpu_count() if self._encoder.width else 1)
        try:
            batches = batched(texts, _BATCH_SIZE, strict=False)
            for result in pool.map(lambda batch: self._encode_batch(batch, vectorizer), batches):
                results.append(result)
                progress("Indexing", min(len(results) * _BATCH_SIZE, len(texts)), len(texts))
        finally:
            pool.shutdown(cancel_futures=True)
        return {name: np.concatenate([result[name] for result in results]) for name in results[0]}

    def _encode_batch(self, texts: Sequence[_RowText], vectorizer: NgramVectorizer) -> _RowColumns:
        tokenized = [
            replace(self._lexicon.tokenize_text(text.folded), text=text.folded[: text.encoded_length]) for text in texts
        ]
        word_keys = np.array([word.key for text in tokenized for word in text.words], np.int64)
        word_types = [code for pair in zip(texts, tokenized, strict=True) for code in _get_word_types(*pair)]
        counts = np.array([len(text.words) for text in tokenized], np.int32)
        starts, dimension = compute_offsets(counts), self._encoder.width
        row_keys = np.array([hash_text(f"{text.text}{text.spans}") if dimension else 0 for text in tokenized])
        row_vectors = np.zeros((len(texts), 2, dimension), np.int8)
        word_vectors, word_scales = np.zeros((len(word_keys), dimension), np.int8), np.zeros(len(word_keys), np.float32)
        cached_rows = self._cached_rows.get(row_keys, default=-1)
        is_cached = cached_rows >= 0
        if self._cache and is_cached.any():
            source, _ = self._cache.get_word_indices(cached_rows[is_cached])
            target = expand_ranges(starts[is_cached], counts[is_cached])
            row_vectors[is_cached] = self._cache.row_vectors[cached_rows[is_cached]]
            word_vectors[target], word_scales[target] = self._cache.word_vector[source], self._cache.word_scale[source]
        for row in np.flatnonzero(~is_cached & [text.encoded_length > 0 for text in texts]) if dimension else ():
            encoding, span = self._encoder.encode(tokenized[row]), slice(starts[row], starts[row] + counts[row])
            row_vectors[row], _ = quantize_rows(encoding.vectors)
            word_vectors[span], word_scales[span] = quantize_rows(encoding.word_vectors)
        ngrams = vectorizer.transform([text.stripped for text in texts])
        return {
            "row_key": row_keys,
            "row_vectors": row_vectors,
            "row_heading_word_count": np.array(list(map(_count_heading_words, tokenized)), np.int32),
            "row_word_count": counts,
            "row_ngram_count": ngrams.counts.astype(np.int32),
            "word_key": word_keys,
            "word_type": np.array(word_types, np.int8),
            "word_vector": word_vectors,
            "word_scale": word_scales,
            "ngram_column": ngrams.columns,
            "ngram_weight": ngrams.weights,
        }


def _get_row_texts(entry: Entry, passages: list[Passage]) -> list[str]:
    return [*entry.all_questions, *entry.counter_examples, *(passage.text for passage in passages)]


def _limit_to_openings(passage_lengths: Ints, passage_counts: Ints) -> Ints:
    limits = np.zeros_like(passage_lengths)
    first_passages = compute_offsets(passage_counts)
    limits[first_passages] = np.where(passage_counts > 1, OPENING_LENGTH, passage_lengths[first_passages])
    return limits


def _count_heading_words(tokenized: TokenizedText) -> int:
    offset = max(tokenized.text.rfind(separator) for separator in _HEADING_SEPARATORS)
    return len(tokenized.spans) - bisect_left(tokenized.spans, (offset + 2, 0)) if offset >= 0 else len(tokenized.spans)


def _get_word_types(text: _RowText, tokenized: TokenizedText) -> list[int]:
    names = find_proper_names(text.original)
    return [
        WordType.NAME if word.text in names and word.word_type == WordType.CONTENT else word.word_type
        for word in tokenized.words
    ]


def _build_columns(
    entries: Sequence[Entry], type_counts: Ints, row_types: Ints, row_texts: list[str], rows: _RowColumns
) -> IndexColumns:
    row_counts = type_counts.sum(axis=1)
    first_rows = compute_offsets(row_counts)
    texts = [f"{entry.title}\0{entry.answer}".encode() for entry in entries]
    text_sizes = np.array([len(text) for text in texts])
    is_question = row_types == QUESTION
    questions = [text.encode() if flag else b"" for text, flag in zip(row_texts, is_question.tolist(), strict=True)]
    question_sizes = np.array(list(map(len, questions)), np.int32)
    vectors = normalize_vectors(rows["row_vectors"][:, LAST_LAYER].astype(np.float32))
    vectors *= is_question[:, None]
    urls = [(entry.source_url or "").encode() for entry in entries]
    url_sizes = np.array(list(map(len, urls)), np.int32)
    language_sets = ({detect_language(question) for question in entry.all_questions} for entry in entries)
    return IndexColumns(
        entry_id=np.array([entry.id for entry in entries]),
        entry_fingerprint=np.array([hash_text(repr((entry.answer, list(entry.all_questions)))) for entry in entries]),
        entry_answer_key=np.array([hash_text(entry.answer) for entry in entries]),
        entry_languages=np.array([("en" in languages, "zh" in languages) for languages in language_sets]),
        entry_question_count=type_counts[:, QUESTION],
        entry_first_row=first_rows,
        entry_answer_row=first_rows + row_counts - type_counts[:, ANSWER],
        entry_passage_count=type_counts[:, ANSWER],
        entry_is_section=np.array([entry.is_section for entry in entries]),
        entry_url_start=compute_offsets(url_sizes),
        entry_url_size=url_sizes,
        url_text=np.frombuffer(b"".join(urls), np.uint8),
        entry_centroid=quantize_rows(np.add.reduceat(vectors, first_rows))[0],
        entry_text_start=compute_offsets(text_sizes),
        entry_text_size=text_sizes,
        text=np.frombuffer(b"".join(texts), np.uint8),
        row_entry=np.repeat(np.arange(len(entries)), row_counts),
        row_type=row_types,
        row_word_start=compute_offsets(rows["row_word_count"]),
        row_ngram_start=compute_offsets(rows["row_ngram_count"]),
        row_text_start=compute_offsets(question_sizes),
        row_text_size=question_sizes,
        question_text=np.frombuffer(b"".join(questions), np.uint8),
        **rows,
    )


def _build_bm25(columns: IndexColumns, rows: Ints, base: Segment | None) -> Bm25Index:
    is_indexed = columns.word_type != WordType.STOP
    # Sharing one int object per term halves the memory of rank-bm25's dictionaries.
    terms, inverse = np.unique(columns.word_key[is_indexed], return_inverse=True)
    keys = terms.astype(object)[inverse].tolist()
    offsets = np.r_[0, np.cumsum(is_indexed)]
    starts = columns.row_word_start[rows]
    spans = zip(offsets[starts].tolist(), offsets[starts + columns.row_word_count[rows]].tolist(), strict=True)
    corpus = [keys[start:end] for start, end in spans]
    base_size = int(base.columns.entry_question_count.sum()) if base else 0
    return Bm25Index.build(Bm25Statistics(corpus, base_size, base.term_counts.questions if base else None), rows)
