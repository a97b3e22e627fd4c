"""Authorization: who may ask, who is an admin, and which chats have a role."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from askwell.bots.events import Address, ButtonClick, Event, Message
from askwell.engine.text.utterances import is_question_or_problem
from askwell.engine.text.validation import MAX_QUESTION_LENGTH


@dataclass
class AccessPolicy:
    """User and chat ids are qualified, as in "telegram:42", except in `audiences`, which is keyed by platform."""

    audiences: Mapping[str, frozenset[str] | None] = field(default_factory=dict)  # None allows everyone
    allow_external_users: bool = False
    admins: frozenset[str] = frozenset()
    admin_chat: str | None = None
    help_channels: frozenset[str] = frozenset()
    _new_chat_ids: dict[str, str] = field(default_factory=dict, init=False)

    def should_enqueue(self, event: Event) -> bool:
        """Unaddressed group messages and messages of unauthorized users are never stored."""
        if isinstance(event, ButtonClick) or event.command == "id":
            return True
        is_reply = event.parent_message_id is not None
        if event.is_channel_post:
            return self.is_admin_chat(event) and (event.is_addressed or is_reply)
        may_answer_ticket = is_reply and self.is_admin(event) and self.is_admin_chat(event)
        return self.is_authorized(event) and (event.is_addressed or may_answer_ticket or self.is_help_question(event))

    def is_authorized(self, event: Event) -> bool:
        if self.is_admin(event):
            return True
        if event.sender.is_external and not self.allow_external_users:
            return False
        audience = self.audiences.get(event.address.platform)
        if audience is None or event.sender.id in audience:
            return True
        return any(chat_id.partition(":")[2] in audience for chat_id in self._get_chat_aliases(event.address))

    def requires_reply(self, event: Event) -> bool:
        return self.is_authorized(event) and (isinstance(event, ButtonClick) or event.is_addressed)

    def is_admin(self, event: Event) -> bool:
        return event.qualified_user_id in self.admins and not event.sender.is_anonymous

    def is_admin_chat(self, message: Message) -> bool:
        # Slack accepts a user id as a chat id, but reports that chat's messages under another id.
        is_direct_chat = message.is_direct and message.qualified_user_id == self.admin_chat
        return is_direct_chat or self.admin_chat in self._get_chat_aliases(message.address)

    def is_help_question(self, message: Message) -> bool:
        """A message that starts with a mention is addressed to that user."""
        if message.parent_message_id or self.help_channels.isdisjoint(self._get_chat_aliases(message.address)):
            return False
        texts = (message.text[:MAX_QUESTION_LENGTH], message.forwarded_text[:MAX_QUESTION_LENGTH])
        return not message.text.startswith("@") and any(map(is_question_or_problem, texts))

    def get_private_address(self, message: Message) -> Address:
        """Where to send an admin text that quotes users: the admin chat if asked there, or else the direct chat."""
        is_private = message.is_direct or self.is_admin_chat(message)
        return message.address if is_private else Address.parse(message.qualified_user_id)

    def get_admin_addresses(self) -> list[Address]:
        return [Address.parse(chat_id) for chat_id in ([self.admin_chat] if self.admin_chat else sorted(self.admins))]

    def add_chat_migrations(self, new_chat_ids: Mapping[str, str]) -> None:
        self._new_chat_ids = {**self._new_chat_ids, **new_chat_ids}  # a copy, since handler threads iterate over it

    def get_current_chat_id(self, chat_id: str) -> str:
        return self._new_chat_ids.get(chat_id, chat_id)

    def resolve_address(self, address: Address) -> Address:
        """Apply any chat migration to `address`. Message and thread ids do not survive one."""
        if new_id := self._new_chat_ids.get(address.qualified_chat_id):
            return replace(address, chat_id=Address.parse(new_id).chat_id, thread_id=None, reply_to_message_id=None)
        return address

    def _get_chat_aliases(self, address: Address) -> Collection[str]:
        current_id = self.get_current_chat_id(address.qualified_chat_id)
        return [current_id, *(old_id for old_id, new_id in self._new_chat_ids.items() if new_id == current_id)]
