"""Usage statistics, formatted for a terminal or a chat."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import date, timedelta

from askwell.engine.conversations.counts import OutcomeCounts, count_askers, count_outcomes_by_platform
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.text.formatting import format_count


@dataclass(frozen=True)
class UsageStatistics:
    days: int | None
    user_count: int
    platforms: Mapping[str, OutcomeCounts]

    @property
    def total(self) -> OutcomeCounts:
        return sum_counts(*self.platforms.values())

    @property
    def period(self) -> str:
        return {None: "All time", 1: "Today"}.get(self.days, f"Last {self.days} days")

    def format_lines(self) -> list[str]:
        total = self.total
        if not total.questions:
            return [f"{self.period}: no questions."]
        return [
            f"{self.period}: {format_count(total.questions, 'question')} from {format_count(self.user_count, 'asker')}",
            f"Answered: {total.answered:,} ({total.answer_rate:.0%}), of which {total.generated:,} generated",
            f"Fallbacks: {total.fallbacks:,}, of which {total.suggestions_clicked:,} had a suggestion pressed",
            f"Votes: {total.voted_up:,} up, {total.voted_down:,} down",
            f"Unresolved questions: {total.unresolved:,}",
            *(
                f"{platform}: {format_count(counts.questions, 'question')}, {counts.answer_rate:.0%} answered"
                for platform, counts in self.platforms.items()
            ),
        ]


def compute_statistics(database: Database, days: int | None) -> UsageStatistics:
    since = compute_first_day(days)
    with database.read() as connection:
        return UsageStatistics(days, count_askers(connection, since), count_outcomes_by_platform(connection, since))


def compute_first_day(days: int | None) -> date | None:
    """Return the first of the last `days` UTC days, which include today, or None for all time."""
    today = get_utc_now().date()
    return None if days is None or days > (today - date.min).days else today - timedelta(days=days - 1)


def sum_counts(*counts: OutcomeCounts) -> OutcomeCounts:
    return OutcomeCounts(*map(sum, zip(*map(astuple, counts), strict=True)))
