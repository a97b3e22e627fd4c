"""Platform-neutral outbound messages, and the result in which a handler returns them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from askwell.bots.events import Address, ButtonClick, Event
from askwell.bots.formatting.buttons import ButtonRows
from askwell.bots.formatting.rich_text import RichText, Span

# A failed delivery is reported to the admins if it is vital, or if it is ordinary and the bot is not blocked.
type Importance = Literal["vital", "ordinary", "expendable"]


@dataclass(frozen=True)
class SignInRequest:
    """A link to the web console, whose token is created at sending so that no job ever stores it."""

    console_url: str
    user_id: str  # qualified


@dataclass(frozen=True)
class Reply:
    address: Address
    text: RichText
    buttons: ButtonRows = ()
    ticket_id: int | None = None  # an admin's reply to this message is forwarded to the ticket's user
    subject_user_id: str | None = None  # whose erasure deletes it, if not the user whose event caused it
    importance: Importance = "ordinary"
    sign_in: SignInRequest | None = None  # its link is appended to `text`
    kind: Literal["reply"] = "reply"


@dataclass(frozen=True)
class FileMessage:
    address: Address
    name: str
    content: bytes
    caption: str
    importance: Importance = "vital"
    kind: Literal["document"] = "document"


@dataclass(frozen=True)
class CallbackAck:
    """The acknowledgement of a button click. Only the user who clicked sees its text."""

    address: Address
    callback_id: str
    text: str = ""
    importance: Importance = "expendable"
    kind: Literal["notice"] = "notice"


type OutboundMessage = Reply | FileMessage | CallbackAck


@dataclass(frozen=True)
class HandlerResult:
    """`write` runs in the transaction that deletes the event's job, so it takes effect exactly once.

    It must be quick, and may run again after a rollback. It returns any further messages that need a new row's id.
    """

    messages: Sequence[OutboundMessage] = ()
    write: Callable[[Connection], Sequence[OutboundMessage] | None] | None = None

    def apply(self, connection: Connection) -> list[OutboundMessage]:
        return [*self.messages, *((self.write and self.write(connection)) or ())]


def build_reply(event: Event, text: str) -> Reply:
    return Reply(event.address, (Span(text),))


def build_error_reply(event: Event, error: Exception) -> Reply:
    return Reply(event.address, (Span(str(error), untrusted=True),))  # it may quote a title or a line of a file


def build_ack(click: ButtonClick, text: str = "") -> CallbackAck:
    return CallbackAck(click.address, click.callback_id, text)
