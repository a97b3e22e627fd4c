"""How completely an entry accounts for the terms of a query."""

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.subjects import is_generic

MAX_KEYWORD_COUNT = 2


def is_covered(comparison: Comparison) -> bool:
    """Whether the entry has an equivalent of each content term of the query, at least one of them in the question."""
    has_link = any(comparison.query.terms[index].is_content for index in comparison.query.links)
    return has_link and all(map(is_generic, comparison.added_content.values()))


def is_restatement(comparison: Comparison) -> bool:
    """Whether the two questions have equivalent content terms."""
    unlinked = (term for side in (comparison.query, comparison.stored) for term in side.unlinked.values())
    return is_covered(comparison) and all(is_generic(term) or not term.is_content for term in unlinked)


def is_keyword_match(comparison: Comparison) -> bool:
    """Whether a covered query is a bare keyword, or asks about a detail of the answer."""
    terms = comparison.query.terms
    is_bare = len(terms) <= MAX_KEYWORD_COUNT and all(term.is_content for term in terms) and not comparison.added
    return is_bare or any(term.is_content and comparison.is_in_answer(term) for term in comparison.added.values())
