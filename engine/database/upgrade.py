"""Opening a database and applying the Alembic migrations."""

from importlib.resources import files
from typing import NamedTuple

from sqlalchemy import Connection, inspect, text

from askwell.engine.database.backup import create_backup
from askwell.engine.database.connection import Database
from askwell.engine.database.sqlite import create_snapshot_engine, is_read_only
from askwell.engine.errors import ConfigurationError

_VERSION_TABLE = "alembic_version"
_SHARED_VERSION_TABLE = "askwell_alembic_version"  # in a database that had a host application's tables first
_SIGNATURE_TABLES = {"changes", "entry_versions", "phrasings"}  # together they identify every format
# Listed here because `Base.metadata` has only the tables of the modules imported so far.
TABLE_NAMES = (
    _SIGNATURE_TABLES
    | {"entries", "terms", "source_files", "paraphrases", "asker_titles", "log", "shared_model"}
    | {"jobs", "seen_deliveries", "tickets", "ticket_posts", "ticket_replies", "uploads", "moved_chats"}
    | {"sites", "site_pages", "active_threads", "admin_languages", "console_tokens", "console_imports"}
    | {"log_vectors"}
    | {"daily_counts", "daily_entry_counts", "daily_bin_counts"}
)


class SchemaState(NamedTuple):
    version: str | None  # None before the first migration
    version_table: str
    host_tables: set[str]  # tables and views of other applications


def open_database(url: str) -> Database:
    return upgrade_schema(Database.connect(url))


def upgrade_schema(database: Database, *, keep_backup: bool = True) -> Database:
    """Return `database` in the current format, or a migrated snapshot of it if its file is read-only."""
    with database.read() as connection:
        schema = inspect_schema(connection)
        if schema.version == list_known_versions()[-1]:
            return database
        _require_upgradable(connection, schema, database.location)
    if not database.file:
        _run_migrations(database)
    elif is_read_only(database.file):
        database.close()
        database = Database(create_snapshot_engine(database.file))
        _run_migrations(database)
        with database.open_connection() as connection:
            connection.exec_driver_sql("PRAGMA query_only=ON")
    else:
        # Without the lock, concurrent first starts fail to switch to WAL: that pragma ignores the busy timeout.
        with database.session_lock("schema"):
            if schema.version and keep_backup:
                create_backup(database, label=f"format-{schema.version}")
            if not schema.host_tables:  # the journal mode is persistent, so a host's is not changed
                with database.open_connection() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            _run_migrations(database)
    return database


def list_known_versions() -> list[str]:
    """A migration's file name starts with its revision, so an up-to-date database never loads Alembic."""
    scripts = files("askwell.migrations").joinpath("versions").iterdir()
    return sorted(script.name.partition("_")[0] for script in scripts if script.name[0].isdigit())


def inspect_schema(connection: Connection) -> SchemaState:
    inspector = inspect(connection)
    names = {*inspector.get_table_names(), *inspector.get_view_names()}
    if connection.dialect.name == "sqlite":  # its identifiers are case-insensitive
        names = {name.lower() for name in names}
    version_table = _SHARED_VERSION_TABLE if _SHARED_VERSION_TABLE in names else _VERSION_TABLE
    if not names >= {version_table, *_SIGNATURE_TABLES}:
        return SchemaState(None, _SHARED_VERSION_TABLE if names else _VERSION_TABLE, names)
    version = connection.scalar(text(f"SELECT version_num FROM {version_table}"))
    if version_table == _VERSION_TABLE and version not in list_known_versions():
        return SchemaState(version, version_table, set())  # unknown tables are a newer release's
    return SchemaState(version, version_table, names - TABLE_NAMES - {version_table})


def _require_upgradable(connection: Connection, schema: SchemaState, location: str) -> None:
    if schema.version and schema.version not in list_known_versions():
        raise ConfigurationError(f"A newer Askwell wrote the database (format {schema.version}). Upgrade Askwell.")
    if conflicts := schema.host_tables & TABLE_NAMES:
        raise ConfigurationError(
            f"The database {location} already has tables whose names Askwell uses: {', '.join(sorted(conflicts))}. "
            "Set ASKWELL_DATABASE_URL to a separate database or, on PostgreSQL, to a separate schema "
            "by appending ?options=-csearch_path=SCHEMA."
        )
    is_new_postgres = schema.version is None and connection.dialect.name == "postgresql"
    if is_new_postgres and (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
        raise ConfigurationError(
            f"The database {location} has the encoding {encoding}, and Askwell needs UTF8. "
            "Create one with: CREATE DATABASE askwell ENCODING 'UTF8' TEMPLATE template0"
        )


def _run_migrations(database: Database) -> None:
    """Use one transaction, so that a failure or a kill leaves the old format intact."""
    from alembic import command
    from alembic.config import Config

    with database.write(lock="schema") as connection:
        version_table = inspect_schema(connection).version_table  # another process may have migrated meanwhile
        config = Config(attributes={"connection": connection, "version_table": version_table})
        config.set_main_option("script_location", str(files("askwell.migrations")).replace("%", "%%"))
        command.upgrade(config, "head")
