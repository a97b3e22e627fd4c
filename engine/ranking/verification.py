"""Checking the best candidates term by term, and correcting their scores."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from askwell.engine.arrays import Floats, Ints
from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.conflicts import find_ambiguity, find_conflict
from askwell.engine.comparison.coverage import is_covered, is_keyword_match, is_restatement
from askwell.engine.comparison.term_alignment import align_terms
from askwell.engine.index.index import Index, Query
from askwell.engine.ranking.alignment import Alignment
from askwell.engine.ranking.passages import PassageMatch
from askwell.engine.results import Conflict
from askwell.engine.text.terms import Term, extract_terms
from askwell.engine.text.tokenization import Lexicon, WordType

MAX_VERIFIED_CANDIDATES = 3
MIN_REQUIRED_FREQUENCY = 0.8  # the fraction of an entry's questions that contain a required word
MIN_TOPIC_COUNT, MIN_TOPIC_RATIO = 5, 0.25  # of the questions in the FAQ
MAX_CONFLICT_SCORE = 0.3  # enough for a suggestion, but not for an answer
RESTATEMENT_SCORE, KEYWORD_MATCH_SCORE = 0.85, 0.7
MIN_KEYWORD_MATCH_SCORE = 0.1  # below this, a long answer has the keywords by coincidence


class Verifier:
    """Comparisons are computed on demand, because most queries need only one."""

    def __init__(self, index: Index, query: Query, entries: Ints, alignment: Alignment, passages: PassageMatch) -> None:
        self._passages = passages
        self._index, self._query, self._entries, self._alignment = index, query, entries, alignment
        self._comparisons: dict[int, Comparison | None] = {}
        self._conflicts: dict[int, Conflict | None] = {}
        self._top_positions: list[int] = []

    def adjust_scores(self, scores: Floats) -> Floats:
        """Cap the scores of the leading candidates that conflict. Raise that of one with all the query's terms."""
        order = (-scores).argsort(kind="stable")[:MAX_VERIFIED_CANDIDATES].tolist()
        self._top_positions = [position for position in order if scores[position] > 0]
        adjusted = scores.copy()
        for position in self._top_positions:
            if not (conflict := self.get_conflict(position)):
                adjusted[position] = max(scores[position], self._get_min_score(position, scores[position]))
                break
            if conflict.kind == "ambiguous":
                return np.minimum(scores, MAX_CONFLICT_SCORE)
            adjusted[position] = min(scores[position], MAX_CONFLICT_SCORE)
        return adjusted

    def get_conflict(self, position: int) -> Conflict | None:
        if position not in self._conflicts:
            is_heading_match = self._passages.is_heading_match(position)  # its text tells it from its rivals
            conflict = None if is_heading_match else self._find_duplicate(position)
            if not conflict and (comparison := self.compare(position)):
                conflict = find_conflict(comparison)
                if not (conflict or is_heading_match):
                    conflict = find_ambiguity(comparison, self._compare_rivals(position))
            self._conflicts[position] = conflict
        return self._conflicts[position]

    def compare(self, position: int) -> Comparison | None:
        """Return None for an entry in another language that shares no word with the query."""
        if position not in self._comparisons:
            self._comparisons[position] = self._build_comparison(position)
        return self._comparisons[position]

    def _get_min_score(self, position: int, score: float) -> float:
        """The scorer underrates a short or misspelled query if the entry has no other question to generalize from."""
        comparison = self.compare(position)
        if score >= RESTATEMENT_SCORE or not (comparison and comparison.has_one_question and is_covered(comparison)):
            return 0
        if is_restatement(comparison) and not any(map(is_restatement, self._compare_rivals(position))):
            return RESTATEMENT_SCORE
        is_match = score >= MIN_KEYWORD_MATCH_SCORE and is_keyword_match(comparison)
        is_match &= not (self._passages.is_document_query and comparison.added)  # the scorer has read the passages
        return KEYWORD_MATCH_SCORE if is_match and not any(map(is_covered, self._compare_rivals(position))) else 0

    def _find_duplicate(self, position: int) -> Conflict | None:
        """Find a rival with the same question. Retrieval has already merged entries with the same answer."""
        keys, candidates = self._alignment.stored_keys, self._alignment.stored_candidates
        own_keys = keys[candidates == position].tolist()
        rival_keys = (keys[candidates == other].tolist() for other in self._top_positions if other != position)
        return Conflict("duplicate", "", "") if own_keys in rival_keys else None

    def _compare_rivals(self, position: int) -> Iterator[Comparison]:
        return filter(None, (self.compare(other) for other in self._top_positions if other != position))

    def _build_comparison(self, position: int) -> Comparison | None:
        index, query, alignment = self._index, self._query, self._alignment
        entries, hit_keys = self._entries[position : position + 1], query.keys[alignment.hits[position]].tolist()
        if not hit_keys and not index.matches_language(entries, query)[0]:
            return None
        stored_text = index.columns.get_question_text(int(alignment.nearest_rows[position]))
        is_own = alignment.stored_candidates == position
        keys = alignment.stored_keys[is_own]
        topic_frequency = max(MIN_TOPIC_COUNT, MIN_TOPIC_RATIO * index.question_count)
        [(_, answer)] = index.columns.get_titles_and_answers(entries)
        query_side, stored_side = align_terms(query.terms, _extract_stored_terms(index.lexicon, stored_text))
        return Comparison(
            query_side,
            stored_side,
            entry_keys=set(hit_keys),
            required_keys=set(keys[alignment.stored_frequencies[is_own] > MIN_REQUIRED_FREQUENCY].tolist()),
            name_keys=set(keys[alignment.stored_types[is_own] == WordType.NAME].tolist()),
            topic_keys=set(keys[index.get_document_frequency(keys) > topic_frequency].tolist()),
            focus_keys=query.focus_keys,
            has_one_question=bool(index.columns.entry_question_count[entries][0] == 1),
            answer=self._passages.prepend_best_passage(position, answer),
        )


@lru_cache(maxsize=2000)
def _extract_stored_terms(lexicon: Lexicon, text: str) -> Sequence[Term]:
    return extract_terms(lexicon, lexicon.tokenize_text(text))
