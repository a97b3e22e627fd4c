"""The JSON in which events, outbound messages and addresses are stored."""

from typing import Annotated

from pydantic import ConfigDict, Field, TypeAdapter

from askwell.bots.events import Address, Event
from askwell.bots.messages import OutboundMessage

# Field name -> JSON key, where they differ. The keys are part of the database format.
_ADDRESS_KEYS = {"chat_id": "chat", "thread_id": "thread", "reply_to_message_id": "quote", "ephemeral": "aside"}
_COMMON_KEYS = _ADDRESS_KEYS | {"user_id": "user", "response_url": "url", "callback_id": "receipt"}
_EVENT_KEYS = _COMMON_KEYS | {
    "deduplication_key": "key",
    "is_external": "outsider",
    "is_anonymous": "anonymous",
    "file_reference": "handle",
    "is_direct": "direct",
    "is_addressed": "addressed",
    "parent_message_id": "replies_to",
}
_SPAN_KEYS = {"strikethrough": "struck", "preformatted": "block", "untrusted": "inert"}
_OUTBOUND_KEYS = _COMMON_KEYS | _SPAN_KEYS | {"address": "to", "subject_user_id": "about"}


def _build_config(keys: dict[str, str]) -> ConfigDict:
    config = ConfigDict(serialize_by_alias=True, ser_json_bytes="base64", val_json_bytes="base64")
    return config | ConfigDict(alias_generator=lambda name: keys.get(name, name))


EVENT_CODEC: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="kind")], config=_build_config(_EVENT_KEYS)
)
OUTBOUND_CODEC: TypeAdapter[OutboundMessage] = TypeAdapter(
    Annotated[OutboundMessage, Field(discriminator="kind")], config=_build_config(_OUTBOUND_KEYS)
)
type _StoredAddress = Address  # pydantic rejects a config for a bare dataclass
ADDRESS_CODEC: TypeAdapter[Address] = TypeAdapter(_StoredAddress, config=_build_config(_COMMON_KEYS))
