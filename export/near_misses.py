"""Penalties for questions that an encoder finds similar although they need different answers."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from askwell.engine.arrays import Bools, Floats, Ints
from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.conflicts import find_conflict
from askwell.engine.comparison.subjects import are_related, is_generic
from askwell.engine.comparison.term_alignment import Side, align_terms
from askwell.engine.text.boilerplate import remove_courtesies, remove_identifiers
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.terms import Tag, Term, extract_terms
from askwell.engine.text.tokenization import Lexicon, TokenizedText, WordType, create_word
from askwell.engine.text.word_lists import ANTONYMS

CONFLICT_PENALTY = 1.5  # above 1, so that a few conflicting pairs outweigh many similar ones in a mean
SUBSTITUTION_PENALTIES = {2: 0.4, 3: 0.2}  # by the number of unmatched terms on both sides together
QUALIFIER_PENALTY = 0.1  # "reset the router" is not quite "reset the RT-420 router"
NO_OVERLAP_PENALTY = 0.05  # an encoder embeds any two texts of unknown words near each other
MAX_EDIT_COUNT = 8  # pairs that differ in more words are not compared term by term

_ERROR_MARKER = re.compile(r"error|errno|exception|\b0x|错误|报错")
_RECORD_NUMBER = re.compile(r"(\b(?:order|ticket|invoice|booking)(?: number| no\.?)?|订单号?|单号) ?#?\d{3,}")


class NearMissDetector:
    """The words of a list of questions, for comparing them in pairs."""

    def __init__(self, texts: Sequence[str], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._tokenized = [_tokenize_question(text, lexicon) for text in texts]
        self._terms: dict[int, list[Term]] = {}
        self._vocabulary: dict[str, int] = {}
        columns: list[int] = []
        offsets = [0]
        for tokenized in self._tokenized:
            # The stop word "on" is the antonym of "off".
            stems = [word.stem for word in tokenized.words if word.word_type != WordType.STOP or word.text == "on"]
            columns += {self._vocabulary.setdefault(stem, len(self._vocabulary)) for stem in stems}
            offsets.append(len(columns))
        shape = len(texts), len(self._vocabulary)
        self._word_matrix = csr_array((np.ones(len(columns), np.int16), columns, offsets), shape=shape)
        self._is_negated = np.array(
            [any(word.word_type == WordType.NEGATION for word in tokenized.words) for tokenized in self._tokenized]
        )

    def penalize_similarities(self, similarities: Floats, min_similarity: float, max_comparisons: int) -> None:
        """Subtract the penalties in place, from the upper triangle of the (texts, texts) array `similarities`.

        Of the pairs that reach `min_similarity`, the `max_comparisons` that differ least get the engine's term-by-term
        comparison. Any other pair conflicts if it differs only by one replaced word or by a negation.
        """
        rows, columns = np.divmod(np.flatnonzero(similarities >= min_similarity), len(similarities))
        rows, columns = rows[rows < columns], columns[rows < columns]
        shared_counts = (self._word_matrix @ self._word_matrix.T).toarray()[rows, columns]
        word_counts = np.diff(self._word_matrix.indptr)
        added_counts, dropped_counts = word_counts[rows] - shared_counts, word_counts[columns] - shared_counts
        edit_counts = added_counts + dropped_counts
        is_disjoint = (shared_counts == 0) & (added_counts > 0) & (dropped_counts > 0)
        is_substitution = (added_counts == 1) & (dropped_counts == 1) & ~is_disjoint
        is_negation = (edit_counts == 1) & (self._is_negated[rows] != self._is_negated[columns])
        penalties = np.where(is_substitution | is_negation, CONFLICT_PENALTY, 0.0)
        is_opposite = self._find_opposites(rows, columns)
        order = np.argsort(edit_counts, kind="stable")
        for pair in order[(edit_counts[order] <= MAX_EDIT_COUNT) & ~is_opposite[order]][:max_comparisons].tolist():
            penalties[pair] = compute_penalty(self._get_terms(int(rows[pair])), self._get_terms(int(columns[pair])))
        penalties[is_opposite] = CONFLICT_PENALTY
        similarities[rows, columns] -= penalties + NO_OVERLAP_PENALTY * is_disjoint

    def _get_terms(self, index: int) -> list[Term]:
        if index not in self._terms:
            self._terms[index] = extract_terms(self._lexicon, self._tokenized[index])
        return self._terms[index]

    def _find_opposites(self, rows: Ints, columns: Ints) -> Bools:
        """Whether each pair is on opposite sides of an item of ANTONYMS, however else it differs."""
        positive_masks, negative_masks = masks = np.zeros((2, len(self._tokenized)), np.int64)
        word_columns = self._word_matrix.tocsc()
        for bit, side, stems in _list_antonym_phrases():
            if all(stem in self._vocabulary for stem in stems):
                bounds = (word_columns.indptr[self._vocabulary[stem] :][:2] for stem in stems)
                indices = np.concatenate([word_columns.indices[start:stop] for start, stop in bounds])
                masks[side, np.flatnonzero(np.bincount(indices) == len(stems))] |= 1 << bit
        is_one_sided = positive_masks ^ negative_masks
        is_opposite = is_one_sided[rows] & is_one_sided[columns] & (positive_masks[rows] ^ positive_masks[columns])
        return is_opposite.astype(bool)


def compute_penalty(terms: Sequence[Term], other_terms: Sequence[Term]) -> float:
    """Two questions conflict if the engine would refuse either the stored answer of the other."""
    side, other_side = align_terms(terms, other_terms)
    if _has_conflict(side, other_side) or _has_conflict(other_side, side):
        return CONFLICT_PENALTY
    added, dropped = (
        [term for term in each.unlinked.values() if term.is_content and not is_generic(term)]
        for each in (side, other_side)
    )
    if not (added and dropped):
        return QUALIFIER_PENALTY if any(term.tag in (Tag.NOUN, Tag.NUMBER) for term in added + dropped) else 0
    if len(added) == len(dropped) == 1 and are_related(added[0], dropped[0]):
        return 0
    return SUBSTITUTION_PENALTIES.get(len(added) + len(dropped), 0)


def _has_conflict(query: Side, stored: Side) -> bool:
    stored_keys = {term.key for term in stored.terms}
    comparison = Comparison(
        query,
        stored,
        entry_keys=stored_keys.intersection(term.key for term in query.terms),
        required_keys=stored_keys,
        name_keys=frozenset(),
        topic_keys=frozenset(),
        focus_keys=frozenset(),
        has_one_question=True,
        answer="",
    )
    return find_conflict(comparison) is not None


def _tokenize_question(text: str, lexicon: Lexicon) -> TokenizedText:
    """An order number does not change a question, but an error code does."""
    text = remove_courtesies(fold_text(text))
    if any(map(str.isdigit, text)) or "@" in text:
        is_error_report = bool(_ERROR_MARKER.search(text))
        text = remove_identifiers(_RECORD_NUMBER.sub(r"\1", text), lambda _: is_error_report)
    return lexicon.tokenize_text(lexicon.replace_synonyms(text))


@cache
def _list_antonym_phrases() -> list[tuple[int, int, list[str]]]:
    """Return the index in ANTONYMS, the side and the stems of each phrase."""
    return [
        (index, side, [create_word(word).stem for word in phrase.split()])
        for index, pair in enumerate(ANTONYMS)
        for side, phrases in enumerate(pair)
        for phrase in phrases.split(",")
    ]
