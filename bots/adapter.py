"""The interfaces that a platform implements. Their methods raise the errors in `bots.errors`."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

if TYPE_CHECKING:  # the settings import this module, and must load quickly
    from aiohttp import ClientSession, web

    from askwell.bots.events import Attachment, ChatMigration, Event
    from askwell.bots.formatting.rich_text import RichText
    from askwell.bots.messages import OutboundMessage
    from askwell.bots.storage.uploads import Upload

MAX_FILE_BYTES = 20 * 1024 * 1024  # Telegram's download limit for bots
FILE_TOO_LARGE_MESSAGE = "That file is over 20 MB. Split it, or import it with `askwell import`."

type EnqueueEvents = Callable[[Sequence[Event | ChatMigration]], Awaitable[None]]
"""Returns after the events are committed. Acknowledge them to the platform only then."""


class CheckResult(NamedTuple):
    """One line of `askwell doctor`. With a `fix`, it is a failure or a warning."""

    text: str
    fix: str | None = None
    is_warning: bool = False


class MessageSender(Protocol):
    """Used by `serve` and by the plugins."""

    name: str

    def fits_message_limit(self, text: RichText) -> bool: ...

    async def send_message(self, message: OutboundMessage) -> str | None:
        """Make one attempt, and return the platform's message id if there is one."""

    async def download_attachment(self, attachment: Attachment) -> Upload: ...


class EventSource(Protocol):
    """Used by `serve` and `doctor`. With a plugin, the host receives the events."""

    name: str

    async def connect(self) -> str:
        """Validate the tokens, and return the bot's name."""

    async def listen(self, enqueue_events: EnqueueEvents, on_ready: Callable[[], None]) -> None:
        """Receive until cancelled, calling `on_ready` once events can arrive. It is called again after a failure."""

    def build_routes(self, enqueue_events: EnqueueEvents) -> list[web.RouteDef]:
        """The webhook routes, if a webhook is configured."""

    async def diagnose(self, chat_ids: Sequence[str]) -> list[CheckResult]:
        """After `connect`, check the app's configuration and its access to `chat_ids`."""


class Adapter(NamedTuple):
    source: EventSource
    sender: MessageSender


class PlatformSpec(Protocol):
    """A platform's settings, as the platform-neutral code reads them. It loads no SDK until `create_adapter`."""

    name: ClassVar[str]
    user_id_pattern: ClassVar[str]
    chat_id_pattern: ClassVar[str]
    token_variables: ClassVar[str]

    has_token: bool
    api_url: str
    audience: frozenset[str] | None  # the user and chat ids that may ask; None allows everyone

    def check_settings(self, *, is_plugin: bool = False) -> Iterator[CheckResult]:
        """Yield each problem that prevents `serve`, or the plugin, from starting."""

    def create_adapter(self, session: ClientSession) -> Adapter: ...
