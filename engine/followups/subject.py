"""Completing a follow-up with the subject that it omits.

Joining it to the previous question would repeat the previous answer. Instead, the question and the context together
select one entry, and the context supplies only those words of its title that the question lacks.
"""

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from askwell.engine.index.index import Index
from askwell.engine.results import Candidate, Turn
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.tokenization import Lexicon, Word, WordType
from askwell.engine.text.validation import MAX_QUESTION_LENGTH

MIN_OWN_SCORE = 0.02  # an entry whose title has no word of the question needs this score without context
MIN_SCORE = 0.001
EARLIER_TURN_WEIGHT = 0.5
MAX_RETRIEVED_ROWS = 20
# A conditional logit over the candidate titles, fitted on the follow-up suites.
SCORE_WEIGHT, QUESTION_COVERAGE_WEIGHT, TITLE_COVERAGE_WEIGHT, CONTEXT_WEIGHT = 0.6, 1.8, 2.7, 2.5

_PRONOUN = re.compile(
    r"\b(?:its?|they|them|their|th(?:at|is) one|those|these)\b|(?<!其)[他她它]们?|那[里儿个]|这个|里面"
)
_CONTINUATION = re.compile(r"^(?:(?:and|also|so|then|but|(?:what|how) about)\b\W*)+|^那么?(?![里儿个])|呢(?=\W*$)")
_SPACE_BETWEEN_HAN = re.compile(r"(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")


class FollowUp(NamedTuple):
    text: str  # folded, without a leading "and" or "what about"
    words: tuple[Word, ...]  # without pronouns
    has_reference: bool  # a pronoun or a conjunction refers to something earlier

    @classmethod
    def parse(cls, lexicon: Lexicon, question: str) -> Self:
        text, conjunction_count = _CONTINUATION.subn("", fold_text(question))
        without_pronouns, pronoun_count = _PRONOUN.subn(" ", text)
        return cls(text.strip(), extract_words(lexicon, without_pronouns), conjunction_count + pronoun_count > 0)

    def complete(self, subject: Sequence[Word]) -> str:
        """`subject` replaces the first pronoun, or else goes first."""
        start, end = match.span() if (match := _PRONOUN.search(self.text)) else (0, 0)
        joined = " ".join([self.text[:start], *(word.text for word in subject), self.text[end:]])
        return _SPACE_BETWEEN_HAN.sub("", joined).strip()[:MAX_QUESTION_LENGTH]


def find_subject(
    index: Index, follow_up: FollowUp, candidates: Sequence[Candidate], history: Sequence[Turn]
) -> list[Word]:
    """`candidates` are those of the question alone. Return no words if no related title has any from `history`."""
    context_weights: dict[int, float] = {}
    for turn in history:
        context_weights = {key: weight * EARLIER_TURN_WEIGHT for key, weight in context_weights.items()}
        context_weights |= {word.key: 1.0 for word in extract_turn_words(index.lexicon, turn)}

    search_words = [*follow_up.words, *extract_turn_words(index.lexicon, history[-1])]
    entries = np.unique(index.columns.row_entry[index.search_bm25(search_words, MAX_RETRIEVED_ROWS)[0]])
    scores = {title: 0.0 for title, _ in index.columns.get_titles_and_answers(entries)}
    scores |= {candidate.title: candidate.score for candidate in reversed(candidates)}
    keys_by_title = {title: {word.key for word in extract_words(index.lexicon, title)} for title in scores}
    own_keys = {word.key for word in follow_up.words}
    idf = compute_idf_by_key(index, own_keys.union(*keys_by_title.values()))

    def compute_fit(title: str) -> float:
        title_keys = keys_by_title[title]
        matched_idf = math.fsum(idf[key] for key in title_keys & own_keys)
        return (
            SCORE_WEIGHT * math.log(max(scores[title], MIN_SCORE))
            + QUESTION_COVERAGE_WEIGHT * matched_idf / (math.fsum(idf[key] for key in own_keys) or 1)
            + TITLE_COVERAGE_WEIGHT * matched_idf / (math.fsum(idf[key] for key in title_keys) or 1)
            + CONTEXT_WEIGHT * math.log1p(math.fsum(idf[key] * context_weights.get(key, 0) for key in title_keys))
        )

    related_titles = [title for title in scores if scores[title] >= MIN_OWN_SCORE or keys_by_title[title] & own_keys]
    title_words = extract_words(index.lexicon, max(related_titles, key=compute_fit, default=""))
    return [word for word in title_words if word.key in context_weights and word.key not in own_keys]


def compute_idf_by_key(index: Index, keys: Collection[int]) -> dict[int, float]:
    return dict(zip(keys, index.compute_idf(np.fromiter(keys, np.int64)).tolist(), strict=True))


def extract_turn_words(lexicon: Lexicon, turn: Turn) -> tuple[Word, ...]:
    return extract_words(lexicon, turn.question) + extract_words(lexicon, turn.topic or "")


@lru_cache(maxsize=1000)
def extract_words(lexicon: Lexicon, text: str) -> tuple[Word, ...]:
    """The distinct words of `text`, without stop words."""
    words = lexicon.tokenize_text(lexicon.replace_synonyms(fold_text(text))).words
    return tuple({word.key: word for word in words if word.word_type != WordType.STOP}.values())
