"""Daily counts that triggers keep equal to the log, indexes for the console, and askers' messages in hand-offs."""

from typing import NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_ANSWERED = "outcome IN ('answered', 'generated')"
_QUESTION = "outcome IN ('answered', 'generated', 'fallback')"
_UNRESOLVED = f"(outcome = 'fallback' OR {_ANSWERED} AND vote = -1) AND settled_by IS NULL"
_VOTES = {"voted_up": f"{_ANSWERED} AND vote = 1", "voted_down": f"{_ANSWERED} AND vote = -1"}
_SOURCE_COLUMNS = (
    *("time", "platform", "outcome", "entry_id", "score", "keyword_confidence"),
    *("vote", "pressed_entry_id", "settled_by"),
)
_SHARD_LOCK_CLASS = 0x41534B57  # "ASKW", the first key of the advisory locks


class _Aggregate(NamedTuple):
    table: str
    condition: str
    keys: dict[str, str]  # SQL expressions, by column
    counts: dict[str, str]  # SQL conditions, by column

    def build_upsert(self, source: str, shard: str = "0", *, is_one_row: bool = False) -> str:
        """Add the rows of `source`, a query of the log's columns and a `weight` of 1 or -1."""
        keys = ", ".join(self.keys)
        deltas = [f"CASE WHEN {condition} THEN weight ELSE 0 END" for condition in self.counts.values()]
        grouping = ""
        if not is_one_row:
            deltas = [f"sum({delta})" for delta in deltas]
            positions = ", ".join(str(index + 1) for index in range(len(self.keys)))
            grouping = f"GROUP BY {positions} HAVING {' OR '.join(f'{delta} <> 0' for delta in deltas)}"
        return f"""
            INSERT INTO {self.table} ({keys}, shard, {", ".join(self.counts)})
            SELECT {", ".join([*self.keys.values(), shard, *deltas])} FROM ({source}) AS source
            WHERE {self.condition} {grouping}
            ON CONFLICT ({keys}, shard) DO UPDATE
            SET {", ".join(f"{name} = {self.table}.{name} + excluded.{name}" for name in self.counts)};"""


def _build_histogram(measure: str) -> _Aggregate:
    # SQLite may lack floor(), and PostgreSQL's cast rounds.
    index = f"CAST(round({measure} * 20 - 0.4999999) AS INTEGER)"
    keys = {"day": "date(time)", "measure": f"'{measure}'", "bin": f"CASE WHEN {index} < 20 THEN {index} ELSE 19 END"}
    return _Aggregate("daily_bin_counts", _QUESTION, keys, {"questions": "1 = 1", "answered": _ANSWERED})


_AGGREGATES = (
    _Aggregate(
        "daily_counts",
        _QUESTION,
        {"day": "date(time)", "platform": "platform"},
        {
            "questions": "1 = 1",
            "answered": _ANSWERED,
            "generated": "outcome = 'generated'",
            **_VOTES,
            "suggestions_clicked": "pressed_entry_id IS NOT NULL",
            "unresolved": _UNRESOLVED,
        },
    ),
    _Aggregate(
        "daily_entry_counts",
        f"{_ANSWERED} AND entry_id IS NOT NULL",
        {"entry_id": "entry_id", "day": "date(time)"},
        {"sent": "1 = 1", **_VOTES},
    ),
    _build_histogram("keyword_confidence"),
    _build_histogram("score"),
)
_INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY_TYPES = {"day": sa.Date, "platform": sa.Text, "measure": sa.Text}


def upgrade() -> None:
    op.add_column("ticket_replies", sa.Column("is_from_asker", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("log", sa.Column("checked_by", _INTEGER))
    op.drop_index("ix_log_user", "log")
    op.create_index("ix_log_user", "log", ["platform", "user_id", "time", "outcome"])
    _create_partial_index("log", "ix_log_settled", ["settled_by"], "settled_by IS NOT NULL")
    _create_partial_index("log", "ix_log_checked", ["checked_by"], "checked_by IS NOT NULL")
    _create_partial_index("log", "ix_log_unresolved", ["time", "id"], _UNRESOLVED)
    _create_partial_index("log", "ix_log_unresolved_question", ["question"], _UNRESOLVED, "hash")
    for aggregate in {aggregate.table: aggregate for aggregate in _AGGREGATES}.values():
        op.create_table(
            aggregate.table,
            *(sa.Column(name, _KEY_TYPES.get(name, _INTEGER), primary_key=True) for name in [*aggregate.keys, "shard"]),
            *(sa.Column(name, _INTEGER, nullable=False) for name in aggregate.counts),
            sqlite_with_rowid=False,
        )
    for aggregate in _AGGREGATES:
        op.execute(aggregate.build_upsert(f"SELECT {', '.join(_SOURCE_COLUMNS)}, 1 AS weight FROM log"))
    _create_partial_index(
        "daily_entry_counts", "ix_daily_downvotes", ["entry_id", "day", "voted_down"], "voted_down <> 0"
    )
    create_trigger = _create_sqlite_trigger if op.get_bind().dialect.name == "sqlite" else _create_postgres_trigger
    create_trigger("insert", {"new": 1})
    create_trigger("update", {"new": 1, "old": -1})
    create_trigger("delete", {"old": -1})


def _create_partial_index(
    table: str, name: str, columns: list[str], condition: str, postgres_method: str = "btree"
) -> None:
    where = sa.text(condition)
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where, postgresql_using=postgres_method)


def _create_sqlite_trigger(event: str, weights: dict[str, int]) -> None:
    source = " UNION ALL ".join(
        f"SELECT {', '.join(f'{row}.{name} AS {name}' for name in _SOURCE_COLUMNS)}, {weight} AS weight"
        for row, weight in weights.items()
    )
    columns = f" OF {', '.join(_SOURCE_COLUMNS)}" if event == "update" else ""
    body = "".join(aggregate.build_upsert(source, is_one_row=len(weights) == 1) for aggregate in _AGGREGATES)
    op.execute(f"CREATE TRIGGER log_counts_{event} AFTER {event}{columns} ON log BEGIN {body} END")


def _create_postgres_trigger(event: str, weights: dict[str, int]) -> None:
    """Each concurrent transaction writes to a shard of its own, so that none waits for another or deadlocks."""
    source = " UNION ALL ".join(
        f"SELECT {', '.join(_SOURCE_COLUMNS)}, {weight} AS weight FROM {row}_rows" for row, weight in weights.items()
    )
    op.execute(f"""
        CREATE FUNCTION askwell_log_counts_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
        DECLARE free_shard integer = 0;
        BEGIN
            WHILE NOT pg_try_advisory_xact_lock({_SHARD_LOCK_CLASS}, free_shard) LOOP
                free_shard = free_shard + 1;
            END LOOP;
            {"".join(aggregate.build_upsert(source, "free_shard") for aggregate in _AGGREGATES)}
            RETURN NULL;
        END $$""")
    tables = " ".join(f"{row} TABLE AS {row}_rows" for row in weights)
    op.execute(
        f"CREATE TRIGGER log_counts_{event} AFTER {event} ON log REFERENCING {tables} "
        f"FOR EACH STATEMENT EXECUTE FUNCTION askwell_log_counts_{event}()"
    )
