"""Converts Telegram updates to platform-neutral events."""

import telegram
from telegram import User

from askwell.bots.events import Address, Attachment, ButtonClick, ChatMigration, Event, Message, Sender
from askwell.bots.router import COMMAND_NAMES
from askwell.bots.telegram.entities import EntityText
from askwell.bots.telegram.renderer import CALLBACK_PREFIX
from askwell.engine.text.validation import replace_invalid_characters

PLATFORM = "telegram"


def parse_update(update: telegram.Update, bot_user: User) -> Event | ChatMigration | None:
    """Return None for edits, service messages and messages from or for another bot."""
    if update.callback_query:
        return _parse_click(update.callback_query)
    message = update.message or update.channel_post
    if message is None:
        return None
    if message.migrate_to_chat_id:
        return ChatMigration(f"{PLATFORM}:{message.chat.id}", f"{PLATFORM}:{message.migrate_to_chat_id}")
    if message.migrate_from_chat_id:
        return ChatMigration(f"{PLATFORM}:{message.migrate_from_chat_id}", f"{PLATFORM}:{message.chat.id}")
    if update.channel_post:
        return _parse_message(update.update_id, message, Sender(str(message.chat.id), is_anonymous=True), bot_user)
    user, is_anonymous = message.from_user, message.sender_chat is not None
    # The sender of an anonymous admin's message is a placeholder user with is_bot set.
    if user is None or (user.is_bot and not is_anonymous) or message.is_automatic_forward:
        return None
    return _parse_message(update.update_id, message, _parse_sender(user, is_anonymous), bot_user)


def _parse_click(query: telegram.CallbackQuery) -> ButtonClick | None:
    if query.message is None:
        return None
    if isinstance(query.message, telegram.Message):  # in a group, the response replies to the original question
        address = _build_address(query.message, reply_to=_get_parent_message(query.message) or query.message)
    else:
        address = Address(PLATFORM, str(query.message.chat.id))
    data = replace_invalid_characters(query.data or "").removeprefix(CALLBACK_PREFIX)
    sender = _parse_sender(query.from_user)
    return ButtonClick(deduplication_key=query.id, address=address, sender=sender, data=data, callback_id=query.id)


def _parse_message(update_id: int, message: telegram.Message, sender: Sender, bot_user: User) -> Message | None:
    body = message.text or message.caption or ""
    document = None if message.animation else message.document
    recordings = (message.voice, message.video, message.video_note, message.audio)
    has_media = bool(document or message.photo or message.location or message.contact or any(recordings))
    if not (body or has_media):
        return None  # a sticker or a service message

    content = EntityText(body, message.entities or message.caption_entities)
    is_direct = message.chat.type == telegram.Chat.PRIVATE
    # The text of a message with via_bot was written by an inline bot, not by the sender.
    is_forwarded = bool(message.forward_origin or message.via_bot)
    mentions = content.find_mentions(bot_user)
    command, excluded_entities = None, [*mentions]
    if entity := content.find_command(COMMAND_NAMES):
        name, _, target = content.get_text(entity)[1:].lower().partition("@")
        is_for_bot = target == (bot_user.username or "").lower() if target else is_direct or name in COMMAND_NAMES
        if not (is_for_bot or is_forwarded):
            return None
        command = None if is_forwarded else name
        if command or name == "ask":
            excluded_entities.append(entity)
    text = content.to_text(excluded_entities)

    parent = _get_parent_message(message)
    is_reply_to_bot = bool(parent and parent.from_user and parent.from_user.id == bot_user.id)
    # Each photo of an album is a separate update. A shared key limits them to one reply.
    is_album_item = message.media_group_id and not (body or document)
    return Message(
        deduplication_key=f"album {message.media_group_id}" if is_album_item else f"{update_id} {message.message_id}",
        address=_build_address(message, reply_to=message),
        sender=sender,
        send_time=message.date.timestamp(),
        text="" if is_forwarded else text,
        markdown="" if is_forwarded else content.to_markdown(excluded_entities),
        forwarded_text=text if is_forwarded else "",
        command=command,
        is_direct=is_direct,
        is_channel_post=message.chat.type == telegram.Chat.CHANNEL,
        is_addressed=is_direct or is_reply_to_bot or bool(mentions or command),
        parent_message_id=str(parent.message_id) if parent else None,
        has_media=has_media,
        attachment=_parse_attachment(document) if document else None,
    )


def _parse_attachment(document: telegram.Document) -> Attachment:
    return Attachment(replace_invalid_characters(document.file_name or ""), document.file_id, document.file_size or 0)


def _build_address(message: telegram.Message, reply_to: telegram.Message) -> Address:
    # A reply chain outside a forum also has a message_thread_id, which sendMessage rejects.
    thread_id = str(message.message_thread_id) if message.is_topic_message and message.message_thread_id else None
    reply_to_message_id = None if message.chat.type == telegram.Chat.PRIVATE else str(reply_to.message_id)
    return Address(PLATFORM, str(message.chat.id), thread_id, reply_to_message_id)


def _get_parent_message(message: telegram.Message) -> telegram.Message | None:
    """In a forum topic, the reply_to_message of a non-reply is the topic's creation message."""
    parent = message.reply_to_message
    return None if parent is None or parent.forum_topic_created else parent


def _parse_sender(user: User, is_anonymous: bool = False) -> Sender:
    name, is_chinese = replace_invalid_characters(user.full_name), (user.language_code or "").startswith("zh")
    return Sender(str(user.id), name, "zh" if is_chinese else "en", is_anonymous=is_anonymous)
