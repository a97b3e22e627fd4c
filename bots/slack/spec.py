"""Slack's settings."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from pydantic import BaseModel, Field

from askwell.bots.adapter import Adapter, CheckResult
from askwell.bots.setting_types import Token, Url

if TYPE_CHECKING:
    from aiohttp import ClientSession


class SlackSettings(BaseModel):
    slack_bot_token: Token | None = Field(
        None, validation_alias="SLACK_BOT_TOKEN", description="The app's bot token, `xoxb-...`."
    )
    slack_app_token: Token | None = Field(
        None, validation_alias="SLACK_APP_TOKEN", description="An app-level token, `xapp-...`, for Socket Mode."
    )
    slack_signing_secret: Token | None = Field(
        None,
        validation_alias="SLACK_SIGNING_SECRET",
        description="The app's signing secret, to receive events at `/slack` when `SLACK_APP_TOKEN` is not set.",
    )
    slack_outsiders: bool = Field(False, description="Answer users of other organizations in Slack Connect.")
    slack_api_url: Url = Field("https://slack.com", description="The base URL of Slack's API.")


class SlackSpec:
    name: ClassVar[str] = "slack"
    user_id_pattern: ClassVar[str] = "[UW][A-Z0-9_]+"
    chat_id_pattern: ClassVar[str] = "[CDGUW][A-Z0-9_]+"
    token_variables: ClassVar[str] = "SLACK_BOT_TOKEN and SLACK_APP_TOKEN"

    def __init__(self, settings: SlackSettings) -> None:
        self._settings = settings
        self.has_token = settings.slack_bot_token is not None
        self.api_url = settings.slack_api_url
        self.audience: frozenset[str] | None = None

    def check_settings(self, *, is_plugin: bool = False) -> Iterator[CheckResult]:
        settings = self._settings
        if settings.slack_app_token and not (self.has_token or is_plugin):
            fix = "Install the app to your workspace, and copy its xoxb- token."
            yield CheckResult("SLACK_BOT_TOKEN is not set.", fix)
        if self.has_token and not (settings.slack_app_token or settings.slack_signing_secret or is_plugin):
            fix = "Make an app-level token with connections:write, or set SLACK_SIGNING_SECRET for events over HTTP."
            yield CheckResult("SLACK_APP_TOKEN is not set.", fix)

    def create_adapter(self, session: ClientSession) -> Adapter:
        from askwell.bots.slack.source import create_adapter

        return create_adapter(session, self._settings)
