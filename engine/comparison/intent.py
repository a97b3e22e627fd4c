"""Conflicts in what is asked about the same subject."""

import re
from collections.abc import Iterator, Sequence

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.subjects import are_related
from askwell.engine.results import Conflict
from askwell.engine.text.dictionary import get_lemma
from askwell.engine.text.terms import Tag, Term

_QUESTION_TYPE = re.compile(
    r"(?P<time>^when\b(?! i\b)|\bwhen (?:is|does)\b|\bwhat time\b"
    r"|\bhow (?:long|soon|many (?:minute|hour|day|week|month|year)s)\b"
    r"|什么时[候间]|何时|几[点号天年]|多久|多[长少](?:时间|[天年]))"
    r"|(?P<amount>\bhow (?:much|many)\b|多少)"
    r"|(?P<location>\bwhere\b|哪[里儿]|[在去]哪|何[地处])"
)


def find_question_type_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find "when" against "where", for example."""
    added_texts = [term.text for term in comparison.added.values() if not term.is_stop_word]
    if added_texts and (types := _find_question_types(comparison.query.terms)):
        stored_types = _find_question_types(comparison.stored.terms)
        text = next(iter(types.values()))
        if stored_types and types.keys().isdisjoint(stored_types) and any(added in text for added in added_texts):
            yield Conflict("question type", text, next(iter(stored_types.values())))


def find_other_question_conflicts(comparison: Comparison) -> Iterator[Conflict]:
    """Find a message that narrates the stored question, and then asks about something else."""
    terms = {index: term for index, term in enumerate(comparison.query.terms) if term.key in comparison.focus_keys}
    if terms and terms.keys() <= comparison.added_content.keys() and comparison.contains_stored_question:
        stored_terms = [term for term in comparison.stored.terms if term.is_content]
        for term in terms.values():
            is_known_noun = term.tag == Tag.NOUN and get_lemma(term.stem).synsets
            if is_known_noun and not any(are_related(term, stored_term) for stored_term in stored_terms):
                yield Conflict("other question", term.text, "")


def _find_question_types(terms: Sequence[Term]) -> dict[str | None, str]:
    text = "".join(term.text if term.is_han else f"{term.text} " for term in terms)
    return {match.lastgroup: match[0] for match in _QUESTION_TYPE.finditer(text)}
