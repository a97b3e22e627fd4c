"""Receives Slack events over Socket Mode or, without an app token, over signed HTTP."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from aiohttp import ClientSession, web
from slack_bolt import BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier

from askwell.bots.adapter import Adapter, CheckResult, EnqueueEvents
from askwell.bots.errors import InvalidTokenError, PermanentError
from askwell.bots.slack.diagnostics import run_diagnostics
from askwell.bots.slack.membership import MembershipChecker
from askwell.bots.slack.parser import DEFAULT_COMMAND, PLATFORM, BotIdentity, Payload, parse_event
from askwell.bots.slack.sender import SlackMessageSender
from askwell.bots.slack.socket_mode import run_socket_mode
from askwell.bots.slack.spec import SlackSettings
from askwell.bots.slack.transport import SlackClient, translate_errors

logger = logging.getLogger(__name__)


def create_adapter(session: ClientSession, settings: SlackSettings) -> Adapter:
    token = settings.slack_bot_token.get_secret_value() if settings.slack_bot_token else ""
    client = SlackClient(session, token, f"{settings.slack_api_url.rstrip('/')}/api/")
    return Adapter(SlackEventSource(client, settings), SlackMessageSender(client))


class PayloadReceiver:
    """Parses a payload, checks its sender's membership and enqueues it. Used by `serve` and by the plugin."""

    def __init__(self, client: SlackClient, settings: SlackSettings, slash_command: str = DEFAULT_COMMAND) -> None:
        self._client = client
        self._membership = None if settings.slack_outsiders else MembershipChecker(client)
        self._slash_command = slash_command
        self._identity: BotIdentity | None = None

    async def get_identity(self) -> BotIdentity:
        if self._identity is None:
            with translate_errors():
                auth = await self._client.auth_test()
            header = auth.headers.get("x-oauth-scopes")
            scopes = frozenset(header.replace(" ", "").split(",")) if header else None
            name = auth.get("user", "askwell")
            self._identity = BotIdentity(auth["user_id"], auth["team_id"], name, scopes, auth.get("enterprise_id"))
        return self._identity

    async def receive_payload(self, payload: Payload, enqueue_events: EnqueueEvents) -> None:
        bot = await self.get_identity()
        try:
            event = parse_event(payload, bot, self._slash_command)
        except Exception as error:
            logger.warning("Skipped a Slack event that could not be parsed (%s).", type(error).__name__)
            return
        if event:
            if self._membership and not await self._membership.is_member(payload, event, bot):
                event = replace(event, sender=replace(event.sender, is_external=True))
            await enqueue_events([event])


class SlackEventSource:
    name = PLATFORM

    def __init__(self, client: SlackClient, settings: SlackSettings) -> None:
        self._client = client
        self._receiver = PayloadReceiver(client, settings)
        self._app_token = settings.slack_app_token.get_secret_value() if settings.slack_app_token else None
        self._signing_secret = settings.slack_signing_secret
        self._is_app_token_valid = False

    async def connect(self) -> str:
        bot = await self._receiver.get_identity()
        if self._app_token and not self._is_app_token_valid:
            await self._fetch_socket_url(self._app_token)  # the SDK would retry an invalid token forever
            self._is_app_token_valid = True
        return f"@{bot.name}"

    async def listen(self, enqueue_events: EnqueueEvents, on_ready: Callable[[], None]) -> None:
        if self._app_token:
            url = await self._fetch_socket_url(self._app_token)
            await run_socket_mode(self._build_app(enqueue_events), self._app_token, url, self._client.session, on_ready)
        else:
            on_ready()
            await asyncio.Future()

    def build_routes(self, enqueue_events: EnqueueEvents) -> list[web.RouteDef]:
        if self._app_token or not self._signing_secret:
            return []
        app, verifier = self._build_app(enqueue_events), SignatureVerifier(self._signing_secret.get_secret_value())

        async def handle_request(request: web.Request) -> web.Response:
            # Verified here, because Bolt parses the body before it verifies the signature.
            with suppress(ValueError, TypeError):  # a malformed header or body
                if verifier.is_valid_request(await request.read(), dict(request.headers)):
                    return await to_aiohttp_response(await app.async_dispatch(await to_bolt_request(request)))
            raise web.HTTPUnauthorized

        return [web.post("/slack", handle_request)]

    async def diagnose(self, chat_ids: Sequence[str]) -> list[CheckResult]:
        return await run_diagnostics(self._client, await self._receiver.get_identity(), chat_ids)

    async def _fetch_socket_url(self, app_token: str) -> str:
        try:
            with translate_errors("SLACK_APP_TOKEN"):
                return str((await self._client.apps_connections_open(app_token=app_token))["url"])
        except PermanentError as error:
            message = f"SLACK_APP_TOKEN must be an app-level token with connections:write. {error}"
            raise InvalidTokenError(message) from None

    def _build_app(self, enqueue_events: EnqueueEvents) -> AsyncApp:
        async def enqueue_and_acknowledge(body: Payload) -> BoltResponse:
            """A middleware, because Bolt acknowledges an event before it runs a listener."""
            if body.get("type") == "url_verification":
                return BoltResponse(status=200, body={"challenge": body.get("challenge")})
            await self._receiver.receive_payload(body, enqueue_events)
            return BoltResponse(status=200)

        bolt_logger = logger.getChild("bolt")
        bolt_logger.setLevel(logging.ERROR)  # Bolt warns that `client` takes precedence over SLACK_BOT_TOKEN
        return AsyncApp(
            name=bolt_logger.name,  # Bolt sets the level of the logger with this name
            logger=bolt_logger,
            client=self._client,
            request_verification_enabled=False,  # `handle_request` does it, and Socket Mode has no signatures
            before_authorize=enqueue_and_acknowledge,
        )
