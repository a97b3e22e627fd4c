import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import insert

from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.engine import Engine
from askwell.engine.importer.importer import import_files
from askwell.engine.options import EngineOptions
from tests.databases import open_sqlite_database

FAQ = """question,answer
How do I reset my password?,Open Settings and choose Reset.
I forgot my password,Open Settings and choose Reset.
How do I get a refund?,Send the parcel back within 30 days.
I want a refund,Send the parcel back within 30 days.
When is the shop open?,From 9 to 5.
怎么修改收货地址,在订单页修改。
"""


@pytest.fixture
def database(tmp_path):
    """The database in ASKWELL_HOME, which the `askwell` command also opens."""
    (tmp_path / "home").mkdir(exist_ok=True)
    database = open_sqlite_database(tmp_path / "home" / "askwell.db")
    yield database
    database.close()


@pytest.fixture
def log():
    """A function that inserts a log row, by default a fallback, and returns its id."""

    def insert_row(database, question, days_ago=0, **columns):
        row = {
            "time": get_utc_now() - timedelta(days=days_ago),
            "platform": "telegram",
            "chat_id": "-100",
            "user_id": "42",
            "question": question,
            "reply": "Sorry.",
            "outcome": "fallback",
            "score": 0.2,
            "keyword_confidence": 0.3,
            "soft_confidence": 0.3,
            "exact_confidence": 0.25,
            "missed_keywords": [],
            "suggested_entry_ids": [],
            "latency_ms": 3.0,
        }
        with database.write() as connection:
            return connection.execute(
                insert(ConversationLogRow).returning(ConversationLogRow.id), row | columns
            ).scalar_one()

    return insert_row


@pytest.fixture
def faq(database):
    """Four entries, with ids from 1."""
    Path("faq.csv").write_text(FAQ, encoding="utf-8")
    import_files(database, [Path("faq.csv")], author="terminal")


@pytest.fixture
def engine(database, faq, tmp_path):
    return Engine.open(database, tmp_path / "home" / "derived", EngineOptions(encoder="none"))


@pytest.fixture
def askwell(database):
    """A function that runs the `askwell` command in a subprocess."""

    def run_command(*arguments, **environment):
        command = [sys.executable, "-m", "askwell", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, env=os.environ | {"ASKWELL_ENCODER": "none"} | environment)

    return run_command
