"""The threads in which a user can continue without mentioning the bot."""

from datetime import timedelta

from sqlalchemy import Connection, Text, bindparam, delete, insert, select

from askwell.bots.events import Address, Message
from askwell.bots.storage.tables import ActiveThreadRow
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.base import get_utc_now

THREAD_TTL = timedelta(hours=24)

_KEY_PARAMETERS = {name: bindparam(name, type_=Text) for name in ("chat_id", "thread_id", "user_id")}
_DELETE = PreparedStatement(delete(ActiveThreadRow).filter_by(**_KEY_PARAMETERS))
_INSERT = PreparedStatement(insert(ActiveThreadRow))


def activate_thread(connection: Connection, address: Address, qualified_user_id: str) -> None:
    """Does nothing unless `address` is a reply thread. A Telegram topic, whose replies quote a message, is not."""
    if address.thread_id and not address.reply_to_message_id:
        key = {"chat_id": address.qualified_chat_id, "thread_id": address.thread_id, "user_id": qualified_user_id}
        _DELETE.execute(connection, key)
        _INSERT.execute(connection, key | {"time": get_utc_now()})


def record_thread_reply(connection: Connection, message: Message) -> bool:
    """Return whether an unaddressed `message` is meant for the bot.

    Once another user posts, or anyone is mentioned, people are talking to each other, and the thread is deactivated.
    """
    thread = {"chat_id": message.address.qualified_chat_id, "thread_id": message.address.thread_id}
    deletion = delete(ActiveThreadRow).filter_by(**thread)
    if not message.has_mention:
        deletion = deletion.where(ActiveThreadRow.user_id != message.qualified_user_id)
    connection.execute(deletion)
    query = select(ActiveThreadRow.time).filter_by(**thread).where(ActiveThreadRow.time >= get_utc_now() - THREAD_TTL)
    return connection.scalar(query) is not None
