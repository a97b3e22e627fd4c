"""The roles that a column or JSON key can have."""

from collections.abc import Sequence
from enum import Enum

from askwell.engine.text.formatting import format_excerpt


class ColumnRole(Enum):
    QUESTION = "question"
    TITLE = "question if there is no other"
    PHRASINGS = "more questions"
    ANSWER = "answer"
    COUNTER_EXAMPLES = "counter-examples"
    ENABLED = "enabled"
    DISABLED = "disabled"
    RESTRICTED = "disabled if yes"
    STATUS = "status"
    KEY = "id"


TEXT_ROLES = (ColumnRole.QUESTION, ColumnRole.TITLE, ColumnRole.PHRASINGS, ColumnRole.ANSWER)
REQUIRED_ROLES = {ColumnRole.QUESTION, ColumnRole.ANSWER}

type ColumnsByRole = dict[ColumnRole, list[int]]
"""The column indexes for each role, best match first."""


def describe_columns(names: Sequence[str], roles: ColumnsByRole) -> str:
    labels = {role: [format_excerpt(names[index], 30) for index in indexes[:5]] for role, indexes in roles.items()}
    return "; ".join(f"{role.value} from {', '.join(columns)}" for role, columns in labels.items() if columns)
