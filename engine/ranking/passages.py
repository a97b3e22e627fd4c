"""Matching a query against the passages of each candidate's answer."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from askwell.engine.arrays import Bools, Floats, Ints, compute_offsets, max_by_segment, normalize_vectors
from askwell.engine.comparison.subjects import is_generic
from askwell.engine.encoder.encoder import LAST_LAYER
from askwell.engine.index.index import Index, Query
from askwell.engine.ranking.alignment import Alignment
from askwell.engine.retrieval.full_text import PassageSelection, TextQuery, select_passages
from askwell.engine.text.dictionary import WordClass, get_lemma
from askwell.engine.text.terms import Tag, Term
from askwell.engine.text.tokenization import WordType, create_word
from askwell.engine.text.utterances import is_question

MAX_PASSAGES_PER_CANDIDATE = 3  # for word alignment
TITLE_WEIGHT = 0.7  # in an entry's vector, against 1 for the mean of its passages
PASSAGE_COSINE_FACTOR = 0.5  # for keyword credit, because any long text has some word that resembles a query's
MIN_DOCUMENT_RATIO = 0.2  # from here on, a FAQ's short answers are scored like its long ones
MAX_DOCUMENT_QUESTIONS = 3  # with more, an entry's questions are better evidence than its text

MAX_KEYWORD_COUNT = 2
MAX_KEYWORD_ENTRIES, MAX_KEYWORD_RATIO = 3, 0.03  # of the entries that contain a rare keyword
MIN_KEYWORD_SHARE = 0.5
KEYWORD_SCORE = 0.8
# In "do you support SAML", these only ask whether the FAQ covers the keyword.
INQUIRY_WORDS = "support offer provide accept use work available set mean 支持 提供 接受 用 设置"
INQUIRY_WORD_WEIGHT = 0.1

MIN_QUOTED_ANSWER_SIZE = 700  # in UTF-8 bytes
MAX_QUOTE_RATIO = 0.7  # of the answer's length
TITLE_WORD_WEIGHT = 0.25  # a word of the title applies to every passage, so it hardly selects one


@dataclass(frozen=True)
class PassageMatch:
    """Arrays are parallel to `entries`. They are computed on demand, because short answers need few of them."""

    index: Index
    query: Query
    text_query: TextQuery
    entries: Ints  # in retrieval order
    alignment: Alignment

    @cached_property
    def is_document_query(self) -> bool:
        """Whether the candidates are scored by their passages, and not mainly by their questions."""
        index, leaders = self.index, self.entries[:3]
        has_documents = index.document_ratio >= MIN_DOCUMENT_RATIO or index.columns.is_document(leaders).any()
        return bool(has_documents and index.columns.entry_question_count[leaders][0] <= MAX_DOCUMENT_QUESTIONS)

    @cached_property
    def best_rows(self) -> Ints:
        return self._selection.rows[self._best_indices]

    @cached_property
    def best_hits(self) -> Bools:
        """(candidates, query words): whether the best passage contains the word."""
        return self._selection.hits[self._best_indices]

    @cached_property
    def best_cosines(self) -> Floats:
        """(candidates, query words): the maximum over the best passage's words."""
        return self._cosines[self._best_indices]

    def shares_vocabulary(self) -> bool:
        """Whether the FAQ has most of the query's words. A section's language may differ from that of its title."""
        entry_counts = self.text_query.entry_counts[self.text_query.is_content]
        return 2 * int(np.count_nonzero(entry_counts)) > len(entry_counts)

    def compute_features(self) -> dict[str, Floats]:
        """docs/engine.md defines the features."""
        index, query, text_query, alignment = self.index, self.query, self.text_query, self.alignment
        columns, counts, weights = index.columns, self._selection.counts, text_query.weights
        soft_matches = np.maximum(self._cosines, np.repeat(alignment.cosines, counts, axis=0))
        exact_matches = self._selection.hits | np.repeat(alignment.hits, counts, axis=0)
        rows, passage_counts = columns.get_passage_rows(self.entries)
        passage_sums = np.add.reduceat(columns.get_row_vectors(rows)[:, LAST_LAYER], compute_offsets(passage_counts))
        entry_vectors = normalize_vectors(passage_sums) + TITLE_WEIGHT * columns.get_centroids(self.entries)
        # Between the raw score, which grows with the query's length, and its ratio to the maximum, which shrinks.
        size_scale = np.log1p(index.entry_count)
        text_scale = np.sqrt(size_scale * text_query.idf.sum()) + 1e-9
        title_scale = np.sqrt(size_scale * query.weights[text_query.is_content].sum()) + 1e-9
        title_idf = index.compute_idf(alignment.stored_keys) * (alignment.stored_types != WordType.STOP)
        # A query rarely repeats a whole heading path, so only the last heading is compared.
        words_to_end = np.cumsum(alignment.word_counts)[alignment.stored_candidates] - np.arange(len(title_idf))
        title_idf *= words_to_end <= columns.row_heading_word_count[alignment.nearest_rows][alignment.stored_candidates]
        title_mismatches = ~alignment.stored_in_query * (1 - alignment.stored_cosines) * title_idf
        max_title_idf = max_by_segment(title_idf, alignment.word_counts) + 1e-9
        return {
            "text_bm25": index.score_full_text(text_query.terms, text_query.idf, self.entries) / text_scale,
            "title_bm25": index.score_bm25(query.keys[text_query.is_content], alignment.nearest_rows) / title_scale,
            "entry_cosine": normalize_vectors(entry_vectors) @ query.encoding.vectors[LAST_LAYER],
            "passage_soft_match": max_by_segment(soft_matches @ weights, counts),
            "passage_exact_match": max_by_segment(exact_matches @ weights, counts),
            "title_mismatch": max_by_segment(title_mismatches, alignment.word_counts) / max_title_idf,
            "log_passages": np.log(passage_counts),
        }

    def raise_keyword_scores(self, scores: Floats) -> Floats:
        """Divide KEYWORD_SCORE among the candidates that contain a rare keyword. A clear leader gets all of it."""
        if not self._keyword_matches.any():
            return scores
        shares = (scores + 1e-9) * self._keyword_matches
        shares /= shares.sum()
        return np.maximum(scores, KEYWORD_SCORE * np.where(shares > MIN_KEYWORD_SHARE, 1, shares))

    def is_heading_match(self, position: int) -> bool:
        """Whether a candidate matches by its text or by a heading, neither of which a query is expected to restate."""
        if self._keyword_matches[position]:
            return True
        title = self.index.columns.get_question_text(int(self.alignment.nearest_rows[position]))
        return self.is_document_query and not is_question(title)

    def get_word_similarities(self, position: int) -> Floats:
        """Return each query word's best cosine in a candidate's questions and passage, or 1 if the passage has it."""
        similarities: Floats = np.maximum(self.alignment.cosines[position], self.best_hits[position])
        if self.is_document_query:
            similarities = np.maximum(similarities, PASSAGE_COSINE_FACTOR * self.best_cosines[position])
        return similarities

    def weight_query(self, position: int) -> Query:
        """Return the query with the word weights for a candidate's keyword confidence."""
        if not (self.is_document_query or self._keyword_matches[position]):
            return self.query
        is_inquiry = self.text_query.is_content & ~self._is_keyword
        return replace(self.query, weights=self.query.weights * np.where(is_inquiry, INQUIRY_WORD_WEIGHT, 1))

    def prepend_best_passage(self, position: int, answer: str) -> str:
        """Return a text whose prefix includes the best passage, for a check that reads only a prefix of `answer`."""
        passage = self._slice_answer(self.best_rows[position : position + 1], answer)
        return answer if answer.startswith(passage) else f"{passage}\n{answer}"

    def find_quote(self, position: int, answer: str) -> str | None:
        """Return the slice of a long section that answers the query, or None if the whole `answer` should be sent."""
        columns, entries = self.index.columns, self.entries[position : position + 1]
        if not columns.entry_is_section[entries][0] or len(answer.encode()) < MIN_QUOTED_ANSWER_SIZE:
            return None
        in_title, rows = self.alignment.hits[position], columns.entry_answer_row[entries]
        if (self._is_keyword & ~in_title).any():  # a query that only restates the title gets the opening
            weights = self.text_query.weights * np.where(in_title, TITLE_WORD_WEIGHT, 1)
            rows = select_passages(self.text_query, entries, 1, weights / weights.sum()).rows
        quote = self._slice_answer(rows, answer)
        return quote if len(quote) <= MAX_QUOTE_RATIO * len(answer) else None

    def _slice_answer(self, rows: Ints, answer: str) -> str:
        [[start, end]] = self.index.columns.row_quote_span[rows].tolist()
        return answer[start:end]

    @cached_property
    def _selection(self) -> PassageSelection:
        return select_passages(self.text_query, self.entries, MAX_PASSAGES_PER_CANDIDATE)

    @cached_property
    def _best_indices(self) -> Ints:
        return compute_offsets(self._selection.counts)

    @cached_property
    def _cosines(self) -> Floats:
        """(selected passages, query words): the maximum over the passage's words."""
        words, counts = self.index.columns.get_word_indices(self._selection.rows)
        return max_by_segment(self.index.columns.compute_word_cosines(words, self.query.word_vectors), counts)

    @cached_property
    def _is_keyword(self) -> Bools:
        ignored_keys = _get_inquiry_keys() | {term.key for term in self.query.terms if is_generic(term)}
        return self.text_query.is_content & np.array([word.key not in ignored_keys for word in self.query.words], bool)

    @cached_property
    def _keyword_matches(self) -> Bools:
        """Whether a candidate has all of a query's few keywords, of which one is a rare noun."""
        index, query, is_keyword = self.index, self.query, self._is_keyword
        if np.count_nonzero(is_keyword) > MAX_KEYWORD_COUNT:
            return np.zeros(len(self.entries), bool)
        # An ordinary word is often mentioned in passing, so it counts only if the query asks for nothing else.
        is_lookup = len(query.words) == 1 or any(term.key in _get_inquiry_keys() for term in query.terms)
        keys = [term.key for term in query.terms if _is_identifier(term) or (is_lookup and _may_be_noun(term))]
        is_rare = self.text_query.entry_counts <= max(MAX_KEYWORD_ENTRIES, MAX_KEYWORD_RATIO * index.entry_count)
        # A word of a stored question is left to the scorer, unless that question is a section's heading.
        is_eligible = (query.question_counts == 0) | index.columns.entry_is_section[self.entries[:1]]
        if not (is_keyword & is_rare & is_eligible & np.isin(query.keys, keys)).any():
            return np.zeros(len(self.entries), bool)
        hits = self.best_hits | self.alignment.hits
        return np.asarray(hits[:, is_keyword].all(axis=1))


def _is_identifier(term: Term) -> bool:
    """Whether a term is a Latin-script name or code, and not a dictionary word."""
    lemma = get_lemma(term.stem)
    return _may_be_noun(term) and not term.is_han and (not lemma.synsets or lemma.word_class == WordClass.NAME)


def _may_be_noun(term: Term) -> bool:
    return term.tag in (Tag.NOUN, Tag.NUMBER) or term.is_han  # jieba often segments an unknown name into verbs


@cache
def _get_inquiry_keys() -> frozenset[int]:
    return frozenset(create_word(word).key for word in INQUIRY_WORDS.split())
