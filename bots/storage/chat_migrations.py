"""Chats whose id has changed."""

from sqlalchemy import Connection, delete, insert, select

from askwell.bots.storage.tables import ChatMigrationRow


def load_chat_migrations(connection: Connection) -> dict[str, str]:
    return {row.old: row.new for row in connection.execute(select(ChatMigrationRow))}


def record_chat_migration(connection: Connection, old_id: str, new_id: str) -> None:
    connection.execute(delete(ChatMigrationRow).where(ChatMigrationRow.old == old_id))
    connection.execute(insert(ChatMigrationRow).values(old=old_id, new=new_id))
