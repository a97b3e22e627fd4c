import random
from collections import Counter

from sqlalchemy import delete, func, insert, select, update

from askwell.bots.privacy.retention import prune_conversations
from askwell.bots.privacy.rows import erase_rows
from askwell.engine.conversations import counts
from askwell.engine.conversations.counts import OutcomeCounts
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow as Log
from askwell.engine.database.tables.log import DailyCountRow
from askwell.engine.database.upgrade import open_database, upgrade_schema
from askwell.engine.knowledge.editing import upsert_entry
from tests.operations.test_migrations import migrate_to


def assert_counts_match_log(database):
    with database.read() as connection:
        rows = [row for row in connection.execute(select(Log.__table__)) if row.outcome != "courtesy"]
        expected = {}
        for day in {row.time.date() for row in rows}:
            asked = [row for row in rows if row.time.date() == day]
            sent = [row for row in asked if row.outcome != "fallback"]
            expected[day] = OutcomeCounts(
                len(asked),
                len(sent),
                sum(row.outcome == "generated" for row in sent),
                sum(row.vote == 1 for row in sent),
                sum(row.vote == -1 for row in sent),
                sum(row.pressed_entry_id is not None for row in asked),
                sum((row not in sent or row.vote == -1) and not row.settled_by for row in asked),
            )
        assert counts.count_outcomes_by_day(connection, None) == expected
        bins = counts.count_outcomes_by_bin(connection, "score", None)
        assert {index: total.questions for index, total in bins.items()} == Counter(int(row.score * 20) for row in rows)
        sent_counts = {entry.id: entry.sent for entry in counts.find_most_sent_entries(connection, None, 9)}
        assert sent_counts == Counter(row.entry_id for row in rows if row.entry_id)
        downvotes = {entry.id: entry.voted_down for entry in counts.find_most_downvoted_entries(connection, None, 9)}
        assert downvotes == Counter(row.entry_id for row in rows if row.entry_id and row.vote == -1)


def test_counts_follow_inserts_votes_erasure_and_retention(any_database, log):
    rng = random.Random(0)
    entry_ids = [upsert_entry(any_database, text, text, author="terminal").entry_id for text in ("one", "two")]
    for _ in range(40):
        outcome = rng.choice(["answered", "generated", "fallback", "courtesy"])
        entry_id = rng.choice(entry_ids) if outcome in ("answered", "generated") else None
        columns = {"outcome": outcome, "entry_id": entry_id, "user_id": rng.choice("123"), "score": rng.random()}
        log(any_database, "q", days_ago=rng.randrange(6), **columns)
    assert_counts_match_log(any_database)
    with any_database.write() as connection:
        for values in [{"vote": -1}, {"vote": 1}, {"settled_by": 1}, {"pressed_entry_id": 1}, {"settled_by": None}]:
            connection.execute(update(Log).where(Log.id.in_(rng.sample(range(1, 41), 15))).values(values))
    assert_counts_match_log(any_database)
    erase_rows(any_database, "telegram:2")
    assert_counts_match_log(any_database)
    prune_conversations(any_database, 3)
    assert_counts_match_log(any_database)
    with any_database.read() as connection:
        assert connection.scalar(select(func.count(DailyCountRow.day.distinct()))) <= 4


def test_concurrent_postgres_transactions_do_not_wait_for_each_other(postgres_url, log):
    database = open_database(postgres_url)
    first_id = log(database, "first")
    with database.write() as outer:
        row = outer.execute(delete(Log).filter_by(id=first_id).returning(Log.__table__)).one()._asdict()
        with database.write() as inner:
            inner.exec_driver_sql("SET LOCAL lock_timeout = '2s'")
            inner.execute(insert(Log), [row | {"id": 10}, row | {"id": 11}])
    assert_counts_match_log(database)
    database.close()


def test_the_migration_counts_existing_rows(tmp_path, log):
    database = Database.connect(f"sqlite:///{tmp_path / 'old.db'}")
    with database.write() as connection:
        migrate_to(connection, "0009")
    log(database, "missed", days_ago=2)
    log(database, "generated", outcome="generated", vote=-1, score=0.9)
    assert_counts_match_log(upgrade_schema(database))
    database.close()
