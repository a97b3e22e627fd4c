"""Ranking the clusters of unanswered questions, and loading the texts of those that are shown."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from askwell.bots.services.review.clustering import Assignments
from askwell.engine.arrays import Ints
from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR, QUESTION_IN_CONTEXT
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.knowledge.repository import iter_batches

_LOG = ConversationLogRow


class Phrasing(NamedTuple):
    text: str
    log_ids: list[int]  # ascending

    @property
    def is_follow_up(self) -> bool:
        return FOLLOW_UP_SEPARATOR in self.text


@dataclass(frozen=True)
class QuestionGroup:
    phrasings: list[Phrasing]  # most frequent first, then most central; follow-ups last
    row_count: int
    phrasing_count: int  # `phrasings` may be only the first of them

    @property
    def representative(self) -> Phrasing:
        return self.phrasings[0]

    @property
    def log_id(self) -> int:
        return self.representative.log_ids[-1]


class EntryFeedback(NamedTuple):
    """Counts by entry id."""

    downvotes: Counter[int]
    clicks: Counter[int]


class GroupRanking:
    """The clusters by descending row count, then by recency."""

    def __init__(self, assignments: Assignments) -> None:
        self._assignments = assignments
        _, self._clusters, counts = np.unique(assignments.labels, return_inverse=True, return_counts=True)
        last_ids = np.zeros(len(counts), np.int64)
        np.maximum.at(last_ids, self._clusters, assignments.log_ids)
        self._order = np.lexsort((-last_ids, -counts))

    def __len__(self) -> int:
        return len(self._order)

    def find_position(self, log_id: int) -> int | None:
        clusters = self._clusters[self._assignments.log_ids == log_id]
        return int(np.argmax(self._order == clusters[0])) if len(clusters) else None

    def load_groups(
        self, connection: Connection, positions: range, max_phrasings: int | None
    ) -> dict[int, QuestionGroup]:
        """Return the groups by position. One whose rows were erased since the snapshot is left out."""
        members = {position: self._split_phrasings(position, max_phrasings) for position in positions}
        last_ids = [int(log_ids[-1]) for phrasings, _, _ in members.values() for log_ids in phrasings]
        texts: dict[int, str] = {}
        for batch in iter_batches(last_ids):
            texts.update(connection.execute(select(_LOG.id, QUESTION_IN_CONTEXT).where(_LOG.id.in_(batch))).all())
        groups = {}
        for position, (id_arrays, row_count, phrasing_count) in members.items():
            phrasings = [Phrasing(texts[ids[-1]], ids.tolist()) for ids in id_arrays if ids[-1] in texts]
            if phrasings:
                phrasings.sort(key=lambda phrasing: phrasing.is_follow_up)
                groups[position] = QuestionGroup(phrasings, row_count, phrasing_count)
        return groups

    def _split_phrasings(self, position: int, limit: int | None) -> tuple[list[Ints], int, int]:
        """Return the log ids of each of the first `limit` phrasings, the row count and the phrasing count."""
        rows = np.flatnonzero(self._clusters == self._order[position])
        log_ids, keys, _, ranks = (column[rows] for column in self._assignments)
        by_key = np.lexsort((log_ids, keys))
        _, starts, counts = np.unique(keys[by_key], return_index=True, return_counts=True)
        order = np.lexsort((ranks[by_key][starts], -counts))[:limit]
        spans = zip(starts[order].tolist(), counts[order].tolist(), strict=True)
        return [log_ids[by_key[start : start + count]] for start, count in spans], len(rows), len(counts)


def count_entry_feedback(connection: Connection, group: QuestionGroup) -> EntryFeedback:
    feedback = EntryFeedback(Counter(), Counter())
    query = select(_LOG.entry_id, _LOG.pressed_entry_id)
    query = query.where(_LOG.entry_id.is_not(None) | _LOG.pressed_entry_id.is_not(None))
    for batch in iter_batches(log_id for phrasing in group.phrasings for log_id in phrasing.log_ids):
        for entry_ids in connection.execute(query.where(_LOG.id.in_(batch))):
            for counts, entry_id in zip(feedback, entry_ids, strict=True):
                counts.update([entry_id] if entry_id else [])
    return feedback
