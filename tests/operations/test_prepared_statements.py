from datetime import datetime

import pytest
from sqlalchemy import bindparam, column, insert, select, table
from sqlalchemy.exc import IntegrityError

from askwell.bots.storage.tables import TicketRow
from askwell.engine.database.connection import Database
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.errors import StorageError

INSERT_TICKET = PreparedStatement(insert(TicketRow).returning(TicketRow.id))
TICKET = {
    "time": datetime(2026, 1, 2, 3, 4, 5, 6),
    "log_id": 1,
    "asker": "slack:U1",
    "address": "{}",
    "question": "50% off? 退款",
    "nearest_entry_ids": [3, 1],
}


def test_prepared_statement_converts_values_as_sqlalchemy_does(any_database):
    query = select(*TicketRow.__table__.c).where(TicketRow.time >= bindparam("since"), TicketRow.log_id.in_([1, 2]))
    query = query.order_by(TicketRow.id).limit(5)
    with any_database.write() as connection:
        assert INSERT_TICKET.execute(connection, TICKET) == [(1,)]
        INSERT_TICKET.execute(connection, TICKET | {"log_id": 2, "expiry_time": TICKET["time"]})
        INSERT_TICKET.execute(connection, TICKET | {"log_id": 3})
        expected = connection.execute(query, {"since": TICKET["time"]}).all()
    assert [(row.nearest_entry_ids, row.expiry_time) for row in expected] == [([3, 1], None), ([3, 1], TICKET["time"])]
    statement = PreparedStatement(query)
    assert any_database.fetch_rows(statement, {"since": datetime(2027, 1, 1)}) == []
    assert list(map(tuple, any_database.fetch_rows(statement, {"since": TICKET["time"]}))) == expected


def test_failed_prepared_statement_rolls_back_its_transaction(any_database):
    any_database.fetch_rows(select_ids := PreparedStatement(select(TicketRow.id)), {})
    with pytest.raises(IntegrityError) as error, any_database.write() as connection:
        for _ in range(2):
            INSERT_TICKET.execute(connection, TICKET)
    assert TICKET["question"] not in str(error.value)
    assert any_database.fetch_rows(select_ids, {}) == []


@pytest.mark.parametrize("name", ["empty.db", "missing/askwell.db"])
def test_unusable_database_raises_storage_error(tmp_path, name):
    database = Database.connect(f"sqlite:///{tmp_path / name}")
    with pytest.raises(StorageError, match="Cannot use the database"):
        database.fetch_rows(PreparedStatement(select(column("id")).select_from(table("log"))), {})
    database.close()
