"""Telegram's settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, Field, SecretStr
from pydantic_settings import NoDecode

from askwell.bots.adapter import Adapter, CheckResult
from askwell.bots.setting_types import COMMA_SEPARATED, Token, Url, require_pattern

if TYPE_CHECKING:
    from aiohttp import ClientSession

EVERYONE = "everyone"
AudienceMember = Annotated[
    str,
    AfterValidator(lambda name: name.lower().removeprefix("telegram:")),
    require_pattern(rf"{EVERYONE}|-?[0-9]+", f"write `{EVERYONE}`, or user and chat ids such as 42,-100123"),
]
WebhookSecret = Annotated[SecretStr, require_pattern(r"[A-Za-z0-9_-]{1,256}", "use up to 256 letters, digits, _ and -")]


class TelegramSettings(BaseModel):
    telegram_bot_token: Token | None = Field(
        None, validation_alias="TELEGRAM_BOT_TOKEN", description="The token from @BotFather."
    )
    telegram_audience: Annotated[frozenset[AudienceMember], NoDecode, COMMA_SEPARATED] = Field(
        frozenset(), description="Who may ask on Telegram: `everyone`, or user and chat ids. Required for Telegram."
    )
    telegram_webhook_url: Url | None = Field(
        None, description="A public HTTPS URL that is forwarded to `/telegram`. Without it, the bot polls."
    )
    telegram_webhook_secret: WebhookSecret | None = Field(
        None, description="A long random string that Telegram sends with each update. Required with a webhook."
    )
    telegram_api_url: Url = Field("https://api.telegram.org", description="The Bot API server's base URL.")


class TelegramSpec:
    name: ClassVar[str] = "telegram"
    user_id_pattern: ClassVar[str] = "[0-9]+"
    chat_id_pattern: ClassVar[str] = "-?[0-9]+"
    token_variables: ClassVar[str] = "TELEGRAM_BOT_TOKEN"

    def __init__(self, settings: TelegramSettings) -> None:
        self._settings = settings
        self.has_token = settings.telegram_bot_token is not None
        self.api_url = settings.telegram_api_url
        self.audience = None if EVERYONE in settings.telegram_audience else settings.telegram_audience

    def check_settings(self, *, is_plugin: bool = False) -> Iterator[CheckResult]:
        settings = self._settings
        if (self.has_token or is_plugin) and not settings.telegram_audience:
            fix = f"Set ASKWELL_TELEGRAM_AUDIENCE to `{EVERYONE}`, or to user and chat ids."
            yield CheckResult("Anyone can message a Telegram bot, so say who may.", fix)
        if settings.telegram_webhook_url and not (settings.telegram_webhook_secret or is_plugin):
            fix = "Set ASKWELL_TELEGRAM_WEBHOOK_SECRET to a long random text."
            yield CheckResult("Without a secret, anyone could post to the webhook as an admin.", fix)

    def create_adapter(self, session: ClientSession) -> Adapter:
        from askwell.bots.telegram.source import create_adapter

        return create_adapter(session, self._settings)
