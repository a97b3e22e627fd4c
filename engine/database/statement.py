"""Statements that run for every message, where SQLAlchemy's execution layer would cost more than SQLite does."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, Dialect, PoolProxiedConnection, Select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.dml import UpdateBase

type Parameters = Mapping[str, Any]
type Rows = Sequence[Sequence[Any]]
type _Processor = Callable[[Any], Any]


class _CompiledForm(NamedTuple):
    sql: str
    parameter_names: Sequence[str]  # in the order of the placeholders
    constants: Parameters  # the literal values in the statement
    bind_processors: Sequence[tuple[int, _Processor]]
    result_processors: Sequence[tuple[int, _Processor]]


class PreparedStatement:
    """On SQLite, SQLAlchemy compiles `statement` once, and it then runs directly on the pooled driver connection.

    It must have no expanding parameter, and must not depend on a Python-side column default.
    """

    def __init__(self, statement: Select[*tuple[Any, ...]] | UpdateBase) -> None:
        self._statement = statement
        self._compiled_forms: dict[tuple[str, ...], _CompiledForm] = {}  # by parameter names

    def execute(self, connection: Connection, parameters: Parameters) -> Rows:
        """Return the selected or returned rows."""
        return self.execute_many(connection, [parameters])

    def execute_many(self, connection: Connection, parameter_sets: Sequence[Parameters]) -> Rows:
        """Run the statement for each of `parameter_sets`, which PostgreSQL receives as one batch."""
        if connection.dialect.name == "sqlite" or not parameter_sets:
            execute = partial(self.execute_on_sqlite, connection.connection, connection.dialect)
            return [row for parameters in parameter_sets for row in execute(parameters)]
        result = connection.execute(self._statement, parameter_sets)
        return result.all() if result.returns_rows else []

    def execute_on_sqlite(self, connection: PoolProxiedConnection, dialect: Dialect, parameters: Parameters) -> Rows:
        if (form := self._compiled_forms.get(tuple(parameters))) is None:
            form = self._compiled_forms[tuple(parameters)] = self._compile(dialect, parameters)
        values = [parameters[name] if name in parameters else form.constants[name] for name in form.parameter_names]
        rows = execute_sqlite(connection, form.sql, _apply_processors(form.bind_processors, values))
        if form.result_processors:
            return [_apply_processors(form.result_processors, list(row)) for row in rows]
        return rows

    def _compile(self, dialect: Dialect, parameters: Parameters) -> _CompiledForm:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(parameters))
        state = compiled.construct_expanded_state(parameters)
        names = state.positiontup or ()
        bind_types = {name: bind.type.dialect_impl(dialect) for name, bind in compiled.binds.items()}
        bind_processors = [
            bind_types[name].bind_processor(dialect) if name in bind_types else state.processors.get(name)
            for name in names
        ]
        result_types = [column.type.dialect_impl(dialect) for column in self._statement.exported_columns]
        result_processors = [type_.result_processor(dialect, None) for type_ in result_types]
        return _CompiledForm(
            state.statement,
            names,
            {name: value for name, value in state.parameters.items() if name not in parameters},
            [(index, processor) for index, processor in enumerate(bind_processors) if processor],
            [(index, processor) for index, processor in enumerate(result_processors) if processor],
        )


def execute_sqlite(connection: PoolProxiedConnection, sql: str, values: Sequence[Any] = ()) -> Rows:
    """Run `sql` on the driver's connection, and raise the error that SQLAlchemy would."""
    try:
        return cast(sqlite3.Connection, connection.dbapi_connection).execute(sql, values).fetchall()
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error


def _apply_processors(processors: Sequence[tuple[int, _Processor]], values: list[Any]) -> list[Any]:
    for index, processor in processors:
        values[index] = processor(values[index])
    return values
