"""The figures that the report and the console's Overview page both show. They need only the daily counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from sqlalchemy import Connection

from askwell.engine.conversations import counts as daily_counts
from askwell.engine.conversations.counts import BIN_COUNT, EntryVotes, OutcomeCounts
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.text.validation import Language
from askwell.export.report.charts import Bucket
from askwell.export.statistics import compute_first_day, sum_counts

MAX_TIMELINE_BUCKETS = 92


@dataclass(frozen=True)
class UsageSummary:
    first_day: date
    last_day: date
    platforms: Mapping[str, OutcomeCounts]
    timeline_unit: str  # "day", "week" or "month"
    timeline: Sequence[Bucket]
    confidence_histogram: Sequence[Bucket]
    score_histogram: Sequence[Bucket]
    most_sent_entries: Sequence[EntryVotes]
    downvoted_entries: Sequence[EntryVotes]

    @property
    def total(self) -> OutcomeCounts:
        return sum_counts(*self.platforms.values())


def load_summary(connection: Connection, days: int | None, entry_count: int, language: Language = "en") -> UsageSummary:
    since = compute_first_day(days)
    counts_by_day = daily_counts.count_outcomes_by_day(connection, since)
    dates = [get_utc_now().date(), *counts_by_day]
    first_day = since if since and days and days <= MAX_TIMELINE_BUCKETS else min(dates)
    return UsageSummary(
        first_day,
        max(dates),
        daily_counts.count_outcomes_by_platform(connection, since),
        *build_timeline(counts_by_day, first_day, max(dates), language),
        _build_histogram(daily_counts.count_outcomes_by_bin(connection, "keyword_confidence", since)),
        _build_histogram(daily_counts.count_outcomes_by_bin(connection, "score", since)),
        daily_counts.find_most_sent_entries(connection, since, entry_count),
        daily_counts.find_most_downvoted_entries(connection, since, entry_count),
    )


def build_timeline(
    counts: Mapping[date, OutcomeCounts], first_day: date, last_day: date, language: Language = "en"
) -> tuple[str, list[Bucket]]:
    """Return the smallest unit that fits MAX_TIMELINE_BUCKETS, and its buckets, including the empty ones."""
    days = [first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1)]
    day_format, month_format = ("%b %d", "%b %Y") if language == "en" else ("%m-%d", "%Y-%m")
    if len(days) <= MAX_TIMELINE_BUCKETS:
        unit, date_format, periods = "day", day_format, groupby(days, lambda day: day)
    elif len(days) <= 7 * MAX_TIMELINE_BUCKETS:
        unit, date_format, periods = "week", day_format, groupby(days, lambda day: day - timedelta(day.weekday()))
    else:
        unit, date_format, periods = "month", month_format, groupby(days, lambda day: day.replace(day=1))
    return unit, [
        Bucket(start.strftime(date_format), sum_counts(*(counts[day] for day in period if day in counts)))
        for start, period in periods
    ]


def _build_histogram(counts: Mapping[int, OutcomeCounts]) -> list[Bucket]:
    labels = [f"{index / BIN_COUNT:g}–{(index + 1) / BIN_COUNT:g}" for index in range(BIN_COUNT)]
    return [Bucket(label, counts.get(index, OutcomeCounts())) for index, label in enumerate(labels)]
