"""Finding a difference between a query and a stored question that makes the stored answer unsafe to send."""

from collections.abc import Iterator

from askwell.engine.comparison import direction, intent, polarity, quantities, subjects
from askwell.engine.comparison.comparison import Comparison
from askwell.engine.results import Conflict

_RULES = (
    quantities.find_number_conflicts,
    quantities.find_unit_conflicts,
    polarity.find_antonym_conflicts,
    polarity.find_antonym_character_conflicts,
    polarity.find_negation_conflicts,
    polarity.find_negated_word_conflicts,
    polarity.find_refusal_conflicts,
    direction.find_direction_conflicts,
    subjects.find_subject_conflicts,
    subjects.find_compound_conflicts,
    subjects.find_variant_conflicts,
    intent.find_question_type_conflicts,
    intent.find_other_question_conflicts,
)


def find_conflict(comparison: Comparison) -> Conflict | None:
    return next((conflict for rule in _RULES for conflict in rule(comparison)), None)


def find_ambiguity(comparison: Comparison, rivals: Iterator[Comparison]) -> Conflict | None:
    """Find a rival that differs only in what the query omits."""
    omitted = subjects.find_omitted_subject(comparison)
    is_incomplete = omitted or (comparison.dropped_content and not comparison.added)
    if is_incomplete and any(_matches_as_much(rival, comparison) and not find_conflict(rival) for rival in rivals):
        return Conflict("ambiguous", "", omitted.text if omitted else "")
    return None


def _matches_as_much(rival: Comparison, comparison: Comparison) -> bool:
    return all(
        term.is_stop_word
        or (index in comparison.added and (rival.is_in_answer(term) or not comparison.is_in_answer(term)))
        for index, term in rival.added.items()
    )
