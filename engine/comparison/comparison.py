"""What a query adds to a stored question, and what it drops."""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, lru_cache

from askwell.engine.comparison.term_alignment import Side
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.terms import Tag, Term
from askwell.engine.text.tokenization import create_word

MAX_ANSWER_LENGTH = 2000  # in characters
QUALIFIER_DISTANCE = 3  # in terms; a word this close to a question may restrict it
_LATIN_WORD = re.compile("[a-z]+")


@dataclass(frozen=True)
class Comparison:
    query: Side
    stored: Side
    entry_keys: Set[int]  # the query's words that any of the entry's questions contains
    required_keys: Set[int]  # the stored words that nearly all of them contain; the others are only examples
    name_keys: Set[int]  # the stored words that are proper names
    topic_keys: Set[int]  # the stored words that run through the FAQ, and so go without saying
    focus_keys: Set[int]  # the content words of the question, in a message that also has statements
    has_one_question: bool
    answer: str

    @cached_property
    def added(self) -> dict[int, Term]:
        """The query's terms that have no equivalent in any of the entry's questions, by index."""
        other_keys = self.entry_keys - {term.key for term in self.stored.unlinked.values()}  # "c" has the key of "c#"
        return {index: term for index, term in self.query.unlinked.items() if term.key not in other_keys}

    @cached_property
    def dropped(self) -> dict[int, Term]:
        """The required stored terms that have no equivalent in the query, by index."""
        return {index: term for index, term in self.stored.unlinked.items() if term.key in self.required_keys}

    @cached_property
    def added_content(self) -> dict[int, Term]:
        """The content terms of `added` that the answer lacks too."""
        return {index: term for index, term in self.added.items() if term.is_content and not self.is_in_answer(term)}

    @cached_property
    def dropped_content(self) -> dict[int, Term]:
        terms = self.dropped.items()
        return {index: term for index, term in terms if term.is_content and term.key not in self.topic_keys}

    @cached_property
    def edit_count(self) -> int:
        """The number of content terms that differ from the stored question, whether or not they are required."""
        return sum(term.is_content for side in (self.query, self.stored) for term in side.unlinked.values())

    @property
    def contains_stored_question(self) -> bool:
        return not any(term.is_content for term in self.stored.unlinked.values())

    def find_narrative_keys(self) -> set[int]:
        """Return the words around the stored question, if the query contains all of it."""
        indices = [index for index in self.query.links if self.query.terms[index].is_content]
        if len(indices) < 2 or not self.contains_stored_question:
            return set()
        first, last = min(indices) - QUALIFIER_DISTANCE, max(indices) + QUALIFIER_DISTANCE
        return {term.key for index, term in self.added.items() if not first <= index <= last}

    def is_in_answer(self, term: Term) -> bool:
        if term.tag == Tag.NUMBER or len(term.text) < 2:
            return False
        text, stems = _parse_answer(self.answer[:MAX_ANSWER_LENGTH])
        return term.text in text if term.is_han else term.stem in stems

    def count_shared_anchors(self, index: int, stored_index: int) -> int:
        """Count the sides, 0 to 2, on which two terms have the same nearest linked term, or both have none."""
        count = 0
        for step in (-1, 1):
            anchor, stored_anchor = self.query.find_anchor(index, step), self.stored.find_anchor(stored_index, step)
            if (
                self.query.links.get(index + step) == stored_index
                or self.stored.links.get(stored_index + step) == index
            ):
                count += 1  # the neighbor is a part of the other term
            elif anchor is None or stored_anchor is None:
                count += anchor == stored_anchor
            else:
                count += self.query.links[anchor] == stored_anchor or self.stored.links[stored_anchor] == anchor
        return count


@lru_cache(maxsize=256)
def _parse_answer(answer: str) -> tuple[str, frozenset[str]]:
    """Return the folded text and its Latin stems."""
    text = fold_text(answer)
    return text, frozenset(create_word(word).stem for word in set(_LATIN_WORD.findall(text)))
