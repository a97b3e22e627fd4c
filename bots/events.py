"""Platform-neutral inbound events."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from askwell.engine.text.validation import Language, detect_language

MENTION_PATTERN = r"(?<![A-Za-z0-9_.])@[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*"


@dataclass(frozen=True)
class EphemeralTarget:
    """A short-lived URL for replies that only one user in a chat can see."""

    user_id: str
    response_url: str


@dataclass(frozen=True)
class Address:
    """The destination of a message. A user id in `chat_id` means the direct chat with that user."""

    platform: str
    chat_id: str
    thread_id: str | None = None
    reply_to_message_id: str | None = None
    ephemeral: EphemeralTarget | None = None

    @classmethod
    def parse(cls, qualified_chat_id: str) -> Self:
        platform, _, chat_id = qualified_chat_id.partition(":")
        return cls(platform, chat_id)

    @property
    def qualified_chat_id(self) -> str:
        """The id as written in the settings, such as "telegram:-100123"."""
        return f"{self.platform}:{self.chat_id}"


def build_conversation_key(address: Address, user_id: str, *, is_direct: bool) -> str:
    """One user in one chat or thread. A direct chat is one conversation, with all its threads."""
    qualified_user_id = f"{address.platform}:{user_id}"
    return qualified_user_id if is_direct else f"{qualified_user_id} {address.chat_id} {address.thread_id or ''}"


@dataclass(frozen=True)
class Sender:
    id: str
    name: str = ""
    language: Language = "en"  # the client's language, used when a message has no text
    is_external: bool = False  # belongs to another workspace
    is_anonymous: bool = False  # posts as a chat, under a shared user id


@dataclass(frozen=True)
class Attachment:
    name: str
    file_reference: str  # a file id or a download URL
    size: int = 0


@dataclass(frozen=True, kw_only=True)
class _Event:
    deduplication_key: str  # the same for every delivery of one event
    address: Address
    sender: Sender
    send_time: float | None = None  # in Unix seconds, if the platform gives it
    command_prefix: str = "/"  # precedes a command's name on this platform

    @property
    def qualified_user_id(self) -> str:
        return f"{self.address.platform}:{self.sender.id}"


@dataclass(frozen=True, kw_only=True)
class Message(_Event):
    kind: Literal["message"] = "message"
    text: str = ""  # without the command, the bot's name or any markup; empty for a photo or a voice message
    markdown: str = ""  # the same text with its formatting and links
    forwarded_text: str = ""  # another user's text: it may be a question, but never a command or an argument
    command: str | None = None
    text_with_command: str = ""  # set if `command` had no slash, and so may be the first word of a question
    is_direct: bool = False  # sent in the sender's own chat with the bot
    is_channel_post: bool = False  # has no author: only a channel's administrators can post in it
    is_addressed: bool = True
    parent_message_id: str | None = None
    is_deferred: bool = False  # a slow command that was acknowledged, and enqueued again in another partition
    has_media: bool = False
    attachment: Attachment | None = None

    @property
    def conversation(self) -> str | None:
        """None for an anonymous sender, whose id is shared."""
        key = build_conversation_key(self.address, self.sender.id, is_direct=self.is_direct)
        return None if self.sender.is_anonymous else key

    @property
    def is_thread_reply(self) -> bool:
        return self.parent_message_id is not None and self.parent_message_id == self.address.thread_id

    @property
    def has_mention(self) -> bool:
        """Whether it mentions someone other than the bot."""
        return re.search(MENTION_PATTERN, self.text) is not None

    @property
    def has_text(self) -> bool:
        return bool(self.text or self.forwarded_text)

    @property
    def language(self) -> Language:
        return detect_language(self.text or self.forwarded_text) if self.has_text else self.sender.language


@dataclass(frozen=True, kw_only=True)
class ButtonClick(_Event):
    kind: Literal["press"] = "press"
    data: str
    callback_id: str  # a callback query id or a response URL, for the acknowledgement

    @property
    def language(self) -> Language:
        return self.sender.language


type Event = Message | ButtonClick


@dataclass(frozen=True)
class ChatMigration:
    """A change of a chat's id. Both ids are qualified by the platform."""

    old_chat_id: str
    new_chat_id: str
