"""Adds Askwell to a Bolt app that the host runs."""

import asyncio
import re
from concurrent.futures import Future

from slack_bolt import App
from slack_bolt.async_app import AsyncApp

from askwell.bots.delivery.embedded import PluginBackend
from askwell.bots.http_client import open_loop_session
from askwell.bots.slack.listeners import Request, has_router, install_router
from askwell.bots.slack.parser import DEFAULT_COMMAND, PLATFORM, BotIdentity
from askwell.bots.slack.sender import SlackMessageSender
from askwell.bots.slack.source import PayloadReceiver
from askwell.bots.slack.transport import SlackClient
from askwell.engine.errors import ConfigurationError, ConflictError, ValidationError


class SlackPlugin:
    """Handles the messages, commands and button clicks that the host's own listeners do not."""

    def __init__(self, askwell: PluginBackend) -> None:
        self._askwell = askwell

    def register(self, app: App | AsyncApp, *, command: str = DEFAULT_COMMAND) -> None:
        """Add Askwell to `app`, and resume any queued jobs. `command` is the slash command's name in the manifest."""
        if not isinstance(app, App | AsyncApp):
            raise ValidationError(f"app must be a slack_bolt App or AsyncApp, not {type(app).__name__}.")
        if not re.fullmatch(r"/\S+", command):
            raise ValidationError(f"command ({command!r}) must be a slash command, such as {DEFAULT_COMMAND!r}.")
        if has_router(app):
            raise ConflictError(f"Askwell is already registered on the app {app.name!r}.")
        token, runtime = self._get_token(app), self._askwell.plugin_runtime
        receiver_future: Future[PayloadReceiver] = Future()

        def create_sender() -> SlackMessageSender:
            client = SlackClient(open_loop_session(app.client.ssl, app.client.proxy), token, app.client.base_url)
            receiver_future.set_result(PayloadReceiver(client, self._askwell.settings, command))
            return SlackMessageSender(client)

        async def receive_request(request: Request) -> bool:
            receiver = await asyncio.wrap_future(receiver_future)
            if not _is_own_workspace(request, await receiver.get_identity(), token):
                return False
            await receiver.receive_payload(request.body, runtime.enqueue_events)
            return True

        runtime.add_platform(PLATFORM, token, create_sender)
        install_router(app, lambda request: runtime.submit(receive_request(request)), command)

    def _get_token(self, app: App | AsyncApp) -> str:
        if app.client.token:
            return app.client.token
        if secret := self._askwell.settings.slack_bot_token:
            return str(secret.get_secret_value())
        raise ConfigurationError(
            "app.client has no token, and Askwell serves a single workspace, not a multi-workspace OAuth app. "
            "Set slack_bot_token (SLACK_BOT_TOKEN) to the bot token of the workspace to serve."
        )


def _is_own_workspace(request: Request, bot: BotIdentity, token: str) -> bool:
    """A request may carry another team's id, on Enterprise Grid and in Slack Connect, and still be for this token."""
    return request.context.team_id == bot.team_id or request.context.bot_token == token
