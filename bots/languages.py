"""Selecting the language of a message to an admin or to the admin chat."""

import re

from sqlalchemy import Connection

from askwell.bots.access import AccessPolicy
from askwell.bots.events import MENTION_PATTERN, Address, Event, Message
from askwell.bots.formatting.translation import translate_reply
from askwell.bots.messages import Reply
from askwell.bots.storage.admin_languages import has_languages, load_majority_language, save_languages
from askwell.engine.database.connection import Database
from askwell.engine.text.validation import Language, detect_language

_FREE_TEXT_COMMANDS = (None, "ask", "teach", "correct", "save", "find")  # the others take ids, keywords or URLs
_URL_OR_MENTION = re.compile(rf"https?://\S+|{MENTION_PATTERN}")
_ENGLISH_WORD = re.compile("[a-z]{2}")  # an acronym such as "VPN" is also common in Chinese


def resolve_language(database: Database, access: AccessPolicy, event: Event) -> Language:
    """Record the language of an admin's `event`, and return the language of the admin replies to it."""
    if isinstance(event, Message) and event.is_channel_post:
        with database.read() as connection:
            return load_chat_language(connection, access, event.address)
    if not access.is_admin(event):
        return "en"
    user_id, columns = event.qualified_user_id, {"client_language": event.sender.language}
    if detected_language := _detect_own_language(event):
        columns["detected_language"] = detected_language
    with database.read() as connection:
        if has_languages(connection, user_id, **columns):
            return load_majority_language(connection, [user_id])
    with database.write() as connection:
        save_languages(connection, user_id, **columns)
        return load_majority_language(connection, [user_id])


def load_chat_language(connection: Connection, access: AccessPolicy, address: Address) -> Language:
    """An admin's own language in their direct chat, and elsewhere that of most of the platform's admins."""
    platform_admins = [user_id for user_id in access.admins if Address.parse(user_id).platform == address.platform]
    is_direct = address.qualified_chat_id in platform_admins
    return load_majority_language(connection, [address.qualified_chat_id] if is_direct else platform_admins)


def translate_for_chat(connection: Connection, access: AccessPolicy, reply: Reply) -> Reply:
    return translate_reply(reply, load_chat_language(connection, access, reply.address))


def _detect_own_language(event: Event) -> Language | None:
    if not isinstance(event, Message) or event.command not in _FREE_TEXT_COMMANDS:
        return None
    text = _URL_OR_MENTION.sub("", event.text)
    language = detect_language(text)
    return language if language == "zh" or _ENGLISH_WORD.search(text) else None
