"""Selection among several answer columns or keys. An ambiguous choice is an error, since one may be internal."""

from collections.abc import Sequence

from askwell.engine.importer.readers.headers import get_qualifier, is_marked_internal, normalize_header
from askwell.engine.importer.readers.roles import ColumnRole, ColumnsByRole
from askwell.engine.importer.results import ColumnSelection, UnreadableFileError
from askwell.engine.text.formatting import format_excerpt

_MAX_LISTED_NAMES = 5


def split_by_answer(names: Sequence[str], roles: ColumnsByRole, selection: ColumnSelection) -> list[ColumnsByRole]:
    """Return the columns of each FAQ in a table: one FAQ, or one per language."""
    answers = roles.get(ColumnRole.ANSWER, [])
    has_internal = not selection.answer and any(is_marked_internal(names[index]) for index in answers)
    if not has_internal:
        if len(answers) <= 1 or _is_markdown_pair(names, answers):
            return [roles if selection.questions else _drop_internal_questions(names, roles)]
        if _has_question_for_each_answer(names, roles):
            return [_select_columns(names, roles, answer) for answer in sorted(answers)]
    listed = ", ".join(format_excerpt(names[index], 40) for index in sorted(answers)[:_MAX_LISTED_NAMES])
    if len(answers) == 1:
        raise UnreadableFileError(f"Its answers, {listed}, are marked as internal. To send them, pass --answer-column.")
    raise UnreadableFileError(
        f"It has several answer columns or keys: {listed}. "
        "Name the one to send with --answer-column, or rename the others."
    )


def _is_markdown_pair(names: Sequence[str], answers: Sequence[int]) -> bool:
    """QnABot stores each answer as plain text, and optionally as Markdown."""
    return [normalize_header(names[index]) == "markdown" for index in answers] == [True, False]


def _drop_internal_questions(names: Sequence[str], roles: ColumnsByRole) -> ColumnsByRole:
    """Exclude internal question columns, because an entry's first question is displayed as its title."""
    public = [index for index in roles.get(ColumnRole.QUESTION, ()) if not is_marked_internal(names[index])]
    return roles | {ColumnRole.QUESTION: public} if public else roles


def _has_question_for_each_answer(names: Sequence[str], roles: ColumnsByRole) -> bool:
    """Whether the columns pair up by their names, as `Question (EN)` and `Answer (EN)` do, or by alternating."""
    questions, answers = roles.get(ColumnRole.QUESTION, []), roles[ColumnRole.ANSWER]
    if len(questions) != len(answers) or any(is_marked_internal(names[index]) for index in questions):
        return False
    is_answer = [index in answers for index in sorted(questions + answers)]
    is_alternating = is_answer == is_answer[:2] * len(answers)
    return is_alternating or _have_same_qualifiers(names, questions, answers)


def _have_same_qualifiers(names: Sequence[str], columns: Sequence[int], answers: Sequence[int]) -> bool:
    qualifiers = {get_qualifier(names[index]) for index in answers}
    return len(qualifiers) == len(answers) and qualifiers == {get_qualifier(names[index]) for index in columns}


def _select_columns(names: Sequence[str], roles: ColumnsByRole, answer: int) -> ColumnsByRole:
    """Select the columns paired with `answer`. A role is shared unless it has one column per answer."""
    answers = sorted(roles[ColumnRole.ANSWER])
    selected = dict(roles)
    for role, columns in roles.items():
        if len(columns) != len(answers):
            continue
        if _have_same_qualifiers(names, columns, answers):
            selected[role] = [index for index in columns if get_qualifier(names[index]) == get_qualifier(names[answer])]
        else:
            selected[role] = [sorted(columns)[answers.index(answer)]]
    return selected
