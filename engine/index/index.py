"""The FAQ at one revision: a base segment with its stale entries masked, plus a delta segment of changed entries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from askwell.engine.arrays import Bools, Floats, Ints, KeyMap, select_top_k
from askwell.engine.encoder.encoder import LAST_LAYER, Encoder, Encoding
from askwell.engine.index.columns import QUESTION
from askwell.engine.index.ngrams import Ngrams
from askwell.engine.index.segment import Segment, TermCounts, compute_pair_keys
from askwell.engine.index.vector_search import FlatIndex, VectorIndex
from askwell.engine.text.normalization import fold_text, strip_punctuation
from askwell.engine.text.terms import SYMBOL_BEFORE_HAN, Term, extract_terms
from askwell.engine.text.tokenization import Lexicon, Word, WordType, hash_text
from askwell.engine.text.validation import detect_language


@dataclass(frozen=True)
class Query:
    text: str  # folded
    is_chinese: bool
    sequence: list[Word]
    encoding: Encoding
    ngrams: Ngrams
    words: list[Word]  # `sequence` without duplicates; the arrays below are parallel to it
    keys: Ints
    word_types: Ints
    word_vectors: Floats
    weights: Floats  # IDF over entries
    question_counts: Ints  # how many questions contain the word
    terms: list[Term]
    focus_keys: frozenset[int] = frozenset()  # the content words of the question, if there are also statements

    @property
    def sequence_keys(self) -> Ints:
        return np.array([word.key for word in self.sequence], np.int64)


class Index:
    def __init__(
        self,
        lexicon: Lexicon,
        encoder: Encoder,
        base: Segment,
        vector_index: VectorIndex,
        changed_ids: Sequence[int] = (),
        delta: Segment | None = None,
    ) -> None:
        self.lexicon, self.encoder, self.columns = lexicon, encoder, base.columns
        self._segments, self._vector_indexes, self._row_offsets = [base], [vector_index], [0]
        self._entry_offsets = [0]
        if delta:
            self.columns = base.columns.concatenate(delta.columns)
            self._segments.append(delta)
            self._vector_indexes.append(FlatIndex(delta.columns.row_vectors[:, LAST_LAYER]))
            self._row_offsets.append(len(base.columns.row_entry))
            self._entry_offsets.append(len(base.columns.entry_id))

        stale_entries = np.flatnonzero(np.isin(base.columns.entry_id, changed_ids))
        self._stale_counts = TermCounts.build(base.columns, stale_entries)
        phrasing_counts = base.columns.entry_answer_row[stale_entries] - base.columns.entry_first_row[stale_entries]
        self._stale_row_count = int((phrasing_counts + base.columns.entry_passage_count[stale_entries]).sum())
        self._stale_entry_count = len(stale_entries)
        self._stale_text_counts = base.full_text.bm25.count_terms(stale_entries)
        self._is_active = np.ones(len(self.columns.entry_id), bool)
        self._is_active[stale_entries] = False
        active_entries = np.flatnonzero(self._is_active)
        self.entry_count = len(active_entries)
        self.question_count = int(self.columns.entry_question_count[active_entries].sum())
        self.has_chinese = bool(self.columns.entry_languages[active_entries][:, 1].any())
        self.document_ratio = int(self.columns.is_document(active_entries).sum()) / max(self.entry_count, 1)
        self.digest = int(self.columns.entry_fingerprint[active_entries].sum())  # depends only on the content

    def build_query(self, question: str) -> Query:
        folded = fold_text(question)
        tokenized = self.lexicon.tokenize_text(self.lexicon.replace_synonyms(folded))
        stripped = strip_punctuation(tokenized.text)
        encoding = self.encoder.encode(tokenized)
        unique_indices = list({word.key: index for index, word in enumerate(tokenized.words)}.values())
        words = [tokenized.words[index] for index in unique_indices]
        keys = np.array([word.key for word in words], np.int64)
        return Query(
            folded,
            detect_language(folded) == "zh",
            tokenized.words,
            encoding,
            self._segments[0].vectorizer.transform([stripped]),
            words,
            keys,
            np.array([word.word_type for word in words], np.int8),
            encoding.word_vectors[unique_indices],
            self.compute_idf(keys),
            self.get_document_frequency(keys),
            extract_terms(self.lexicon, tokenized),
        )

    def find_exact_match(self, folded_text: str) -> int | None:
        """Return the entry with the same normalized question, unless that question has several answers."""
        normalized_text = strip_punctuation(folded_text)
        key = hash_text(normalized_text)
        rows_by_segment = [segment.rows_by_question.get_all(key) for segment in self._segments]
        if not any(map(len, rows_by_segment)) or not normalized_text:
            return None
        rows = self._merge_rows(rows_by_segment)
        entries, symbols = self.columns.row_entry[rows], SYMBOL_BEFORE_HAN.findall(folded_text)
        has_symbols = [
            SYMBOL_BEFORE_HAN.findall(self.columns.get_question_text(row)) == symbols for row in rows.tolist()
        ]
        entries = entries[self._is_active[entries] & (self.columns.row_type[rows] == QUESTION) & has_symbols]
        return int(entries[0]) if len(set(self.columns.entry_answer_key[entries].tolist())) == 1 else None

    def matches_language(self, entries: Ints, query: Query) -> Bools:
        """Return whether each entry has a question in the language of `query`."""
        return self.columns.entry_languages[entries][:, int(query.is_chinese)]

    def search_bm25(self, words: Sequence[Word], k: int) -> tuple[Ints, Floats]:
        terms = np.array([word.key for word in words if word.word_type != WordType.STOP], np.int64)
        limit = k + self._stale_row_count
        return self._merge_results([segment.bm25.search(terms, limit) for segment in self._segments], k)

    def score_bm25(self, terms: Ints, rows: Ints) -> Floats:
        """Return the BM25 score of each of the question `rows`."""
        pairs = zip(self._segments, self._row_offsets, strict=True)
        return sum((segment.bm25.score_rows(terms, rows - offset) for segment, offset in pairs), np.zeros(len(rows)))

    def search_full_text(self, terms: Ints, idf: Floats, k: int) -> Ints:
        """Return up to `k` entries, by the BM25 score of their questions and answer together."""
        results = [segment.full_text.bm25.search(terms, k + self._stale_entry_count, idf) for segment in self._segments]
        entries = np.concatenate(
            [rows + offset for (rows, _), offset in zip(results, self._entry_offsets, strict=True)]
        )
        is_active = self._is_active[entries]
        scores = np.concatenate([scores for _, scores in results])
        top_entries: Ints = entries[is_active][select_top_k(scores[is_active], k)]
        return top_entries

    def score_full_text(self, terms: Ints, idf: Floats, entries: Ints) -> Floats:
        pairs = zip(self._segments, self._entry_offsets, strict=True)
        scores = (segment.full_text.bm25.score_rows(terms, entries - offset, idf) for segment, offset in pairs)
        return sum(scores, np.zeros(len(entries)))

    def count_entries(self, terms: Ints) -> Ints:
        """Return how many entries contain each term, in a question or the answer. Stop words are not indexed."""
        counts = sum(segment.full_text.bm25.count_rows(terms) for segment in self._segments)
        return counts - self._stale_text_counts.get(terms)

    def search_vectors(self, query: Query, k: int) -> tuple[Ints, Floats]:
        vector, limit = query.encoding.vectors[LAST_LAYER], k + self._stale_row_count
        return self._merge_results([index.search(vector, limit) for index in self._vector_indexes], k)

    def find_entry_by_fingerprint(self, fingerprint: int) -> int | None:
        is_match = np.concatenate([segment.columns.entry_fingerprint == fingerprint for segment in self._segments])
        entries = np.flatnonzero(is_match & self._is_active)
        return int(entries[0]) if len(entries) else None

    def compute_idf(self, keys: Ints) -> Floats:
        """Return ln(1 + A / (a + 0.5)) per word, for A entries of which a contain the word."""
        idf: Floats = np.log1p(self.entry_count / (self._sum_counts(lambda counts: counts.entries, keys) + 0.5))
        return idf

    def get_document_frequency(self, keys: Ints) -> Ints:
        return self._sum_counts(lambda counts: counts.questions, keys)

    def get_entry_document_frequency(self, entries: Ints, keys: Ints) -> Ints:
        """Return how many of an entry's questions contain a word. `entries` and `keys` are broadcast."""
        pairs = compute_pair_keys(self.columns.entry_fingerprint[entries], keys)
        return self._sum_counts(lambda counts: counts.pairs, pairs)

    def _sum_counts(self, select_map: Callable[[TermCounts], KeyMap], keys: Ints) -> Ints:
        counts = select_map(self._segments[0].term_counts).get(keys)
        for segment in self._segments[1:]:
            counts = counts + select_map(segment.term_counts).get(keys)
        return counts - select_map(self._stale_counts).get(keys) if self._stale_row_count else counts

    def _merge_rows(self, rows_by_segment: list[Ints]) -> Ints:
        return np.concatenate([rows + offset for rows, offset in zip(rows_by_segment, self._row_offsets, strict=True)])

    def _merge_results(self, results: list[tuple[Ints, Floats]], k: int) -> tuple[Ints, Floats]:
        if len(results) == 1 and not self._stale_row_count:
            return results[0]
        rows = self._merge_rows([rows for rows, _ in results])
        is_active = self._is_active[self.columns.row_entry[rows]]
        rows, scores = rows[is_active], np.concatenate([scores for _, scores in results])[is_active]
        top_indices = select_top_k(scores, k)
        return rows[top_indices], scores[top_indices]
