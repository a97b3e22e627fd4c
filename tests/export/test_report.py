import random
from datetime import date, timedelta
from html.parser import HTMLParser
from pathlib import Path

import pytest

from askwell.engine.conversations.counts import (
    EntryVotes,
    OutcomeCounts,
    count_outcomes_by_bin,
    count_outcomes_by_day,
    find_most_downvoted_entries,
)
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.options import EngineOptions
from askwell.export.report.charts import Bucket
from askwell.export.report.data import load_report_data
from askwell.export.report.page import create_template_environment, write_report
from askwell.export.report.summary import MAX_TIMELINE_BUCKETS, build_timeline

MARKUP = '<script src="http://example.com/a.js"></script><img src=x> & {0}'


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.texts.append(data)


def render_report(database, engine, days=None):
    write_report(load_report_data(database, engine, days), EngineOptions(), Path("report.html"))
    return ParsedPage(Path("report.html"))


def test_report_escapes_user_text_and_loads_no_resources(database, engine, log):
    entry_id = upsert_entry(database, "怎么开发票", MARKUP, author="terminal").entry_id
    log(database, MARKUP, days_ago=3, platform=MARKUP)
    log(database, "发票", outcome="answered", entry_id=entry_id, vote=-1)
    page = render_report(database, engine)
    assert page.texts.count(MARKUP) == 4  # as a question, a platform, and an answer in two tables
    assert {"发票", "怎么开发票", "50%"} <= set(page.texts)
    assert page.tags.count("svg") == 5
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_report_shows_placeholder_for_empty_period(database, engine, log):
    log(database, "long ago", days_ago=40)
    assert "No questions" in render_report(database, engine, days=30).texts


def test_day_bin_and_vote_counts_match_on_both_databases(any_database, log):
    good, bad = (upsert_entry(any_database, text, text, author="terminal").entry_id for text in ("good", "bad"))
    for score, entry_id, vote in ((0, good, 1), (0.69999, bad, -1), (0.7, bad, -1), (0.65, bad, 1), (1, bad, None)):
        log(any_database, "q", outcome="answered", score=score, entry_id=entry_id, vote=vote)
    with any_database.read() as connection:
        bins = count_outcomes_by_bin(connection, "score", None)
        assert {index: counts.questions for index, counts in bins.items()} == {0: 1, 13: 2, 14: 1, 19: 1}
        assert list(count_outcomes_by_day(connection, None)) == [get_utc_now().date()]
        assert find_most_downvoted_entries(connection, None, 5) == [EntryVotes(bad, "bad", "bad", 4, 1, 2)]


@pytest.mark.parametrize(("days", "expected_unit"), [(1, "day"), (92, "day"), (93, "week"), (2000, "month")])
def test_timeline_fits_bucket_limit_and_preserves_total(days, expected_unit):
    rng, first_day = random.Random(days), date(2024, 2, 28)
    daily_counts = {first_day + timedelta(rng.randrange(days)): OutcomeCounts(rng.randint(1, 9)) for _ in range(50)}
    unit, buckets = build_timeline(daily_counts, first_day, first_day + timedelta(days - 1))
    assert unit == expected_unit
    assert len(buckets) <= MAX_TIMELINE_BUCKETS
    assert sum(bucket.counts.questions for bucket in buckets) == sum(
        counts.questions for counts in daily_counts.values()
    )


def test_chart_macros_render_without_the_report():
    macros = create_template_environment().get_template("charts.html.j2").module
    Path("chart.html").write_text(macros.render_volume_chart("Volume", [Bucket(MARKUP, OutcomeCounts(2300))]))
    texts = [text for text in ParsedPage(Path("chart.html")).texts if text.strip()]
    assert texts[:6] == ["0", "500", "1k", "1.5k", "2k", "2.5k"]
    assert texts[-1] == MARKUP
