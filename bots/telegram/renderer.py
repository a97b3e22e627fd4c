"""Converts replies to the JSON objects of the Bot API.

Formatting is sent as entities with literal text. No markup is parsed, so no text can break a message or forge a link.
"""

import re
from dataclasses import replace
from itertools import chain
from typing import Any

from telegram import MessageEntity

from askwell.bots.formatting.buttons import ButtonRows
from askwell.bots.formatting.rich_text import RichText, Span, render_plain_text
from askwell.bots.messages import Reply
from askwell.bots.telegram.entities import count_utf16_units

CALLBACK_PREFIX = "askwell:"  # with the longest payload, 53 of the 64 bytes that callback_data allows
_MAX_UTF16_UNITS = 4096
_MAX_ENTITIES = 100
# Text that Telegram links automatically outside code: mentions, hashtags, cashtags, commands, domains and URLs.
_AUTOLINK_PATTERN = re.compile(
    r"((?<![\w/<>])/[A-Za-z0-9_][!-~]*|[@#$][^\W\d]\w*|@\w+|(?<![A-Za-z])[A-Za-z]+://\S+"
    r"|(?<![\w-])[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}[!-~]*)"
)


def fits_message_limit(text: RichText) -> bool:
    unit_count = count_utf16_units(render_plain_text(text))
    return unit_count <= _MAX_UTF16_UNITS and len(build_entities(text)) <= _MAX_ENTITIES


def render_message(reply: Reply) -> dict[str, Any]:
    """Return the parameters of sendMessage that hold the content. They cost less than python-telegram-bot's objects."""
    parameters: dict[str, Any] = {"text": render_plain_text(reply.text), "link_preview_options": {"is_disabled": True}}
    if entities := build_entities(reply.text):
        parameters["entities"] = entities
    if reply.buttons:
        parameters["reply_markup"] = {"inline_keyboard": build_keyboard(reply.buttons)}
    if message_id := reply.address.reply_to_message_id:  # the reply is sent even if that message has been deleted
        parameters["reply_parameters"] = {"message_id": int(message_id), "allow_sending_without_reply": True}
    return parameters


def build_entities(text: RichText) -> list[dict[str, Any]]:
    entities, offset = [], 0
    for span in chain.from_iterable(map(_disable_autolinks, text)):
        length = count_utf16_units(span.text)
        for entity_type in _get_entity_types(span):
            link = {"url": span.url} if entity_type == MessageEntity.TEXT_LINK else {}
            entities.append({"type": entity_type, "offset": offset, "length": length, **link})
        offset += length
    return entities


def build_keyboard(rows: ButtonRows) -> list[list[dict[str, str]]]:
    return [[{"text": button.label, "callback_data": CALLBACK_PREFIX + button.data} for button in row] for row in rows]


def _disable_autolinks(span: Span) -> list[Span]:
    if not span.untrusted:
        return [span]
    parts = enumerate(_AUTOLINK_PATTERN.split(span.text))
    return [replace(span, text=part, code=span.code or index % 2 == 1) for index, part in parts if part]


def _get_entity_types(span: Span) -> list[str]:
    if span.preformatted or span.code:  # these entities cannot overlap any other
        return [MessageEntity.PRE if span.preformatted else MessageEntity.CODE]
    styles = {
        MessageEntity.TEXT_LINK: span.url,
        MessageEntity.BOLD: span.bold,
        MessageEntity.ITALIC: span.italic,
        MessageEntity.STRIKETHROUGH: span.strikethrough,
    }
    return [entity_type for entity_type, is_enabled in styles.items() if is_enabled]
