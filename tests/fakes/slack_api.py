"""A fake Slack server: Socket Mode, signed HTTP, retries, scopes, block limits, uploads and error codes."""

import asyncio
import hashlib
import hmac
import html
import json
import re
import time
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web
from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block

from tests.fakes.base import ApiError, FakePlatform, SentMessage, TokenBucket
from tests.fakes.slack_text import display_blocks

BOT_TOKEN = "xoxb-fake-slack-bot-token-0123456789"
APP_TOKEN = "xapp-fake-slack-app-token-0123456789"
SIGNING_SECRET = "fake-signing-secret-0123456789"
BOT_USER, TEAM = "U0BOT0000", "T00000001"
ENTERPRISE, SIBLING_TEAM, EXTERNAL_TEAM = "E00000001", "T0SIBLING", "T0OUTSIDE"

SCOPE_BY_METHOD = {
    "auth.test": None,
    "apps.connections.open": None,
    "chat.postMessage": "chat:write",
    "conversations.open": "im:write",
    "conversations.info": "channels:read",
    "users.info": "users:read",
    "files.info": "files:read",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
}
_EVENT_SCOPES = "app_mentions:read channels:history commands groups:history groups:read im:history"


def build_signed_headers(body, secret=SIGNING_SECRET, age=0):
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    content_type = "application/json" if body.startswith("{") else "application/x-www-form-urlencoded"
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}", "Content-Type": content_type}


class SlackApi(FakePlatform):
    name = "slack"

    def __init__(self):
        super().__init__()
        self.bot_token, self.app_token = BOT_TOKEN, APP_TOKEN
        self.scopes = {*filter(None, SCOPE_BY_METHOD.values()), *_EVENT_SCOPES.split()}
        self.sends_scopes_header = True
        self.enterprise_id = None  # set for Enterprise Grid
        self.external_users = set()  # users of another organization; with any, every channel is a Slack Connect channel
        self.request_url = None  # if set, events are delivered over HTTP instead of Socket Mode
        self.retry_delays = (0, 0.5, 2)  # Slack waits 0, 60 and 300 seconds
        self.sockets, self.pending_events = [], {}  # envelope id -> an asyncio.Event that its ack sets
        self.files, self.file_details, self.response_urls = {}, {}, {}
        self._tickets = set()
        self._channel_rate_limit = TokenBucket(1, 12)

    @property
    def environment(self):
        transport = {"SLACK_SIGNING_SECRET": SIGNING_SECRET} if self.request_url else {"SLACK_APP_TOKEN": APP_TOKEN}
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "ASKWELL_SLACK_API_URL": self.url} | transport

    @property
    def has_listener(self):
        return bool(self.sockets or (self.request_url and self.call_counts["auth.test"]))

    def build_routes(self):
        return [
            web.route("*", "/api/{method}", self._handle_method),
            web.get("/socket/{ticket}", self._handle_socket),
            web.post("/respond/{id}", self._handle_response_url),
            web.post("/upload/{id}", self._handle_upload),
            web.get("/files/{id}", self._handle_download),
        ]

    def build_fault_response(self, fault, retry_after):
        if fault == "429":
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": str(retry_after)})
        if fault == "400":
            return self.build_error_response("invalid_arguments")
        return web.Response(status=500, text="<html>Server error</html>", content_type="text/html")

    def build_error_response(self, error, **fields):
        return web.json_response({"ok": False, "error": error, **fields})

    def push_event(self, kind, payload):
        envelope_id = str(next(self._id_counter))
        self.pending_events[envelope_id] = asyncio.Event()
        self._create_task(self._deliver_event(envelope_id, kind, payload))

    async def _deliver_event(self, envelope_id, kind, payload):
        """Events are retried after each of `retry_delays`. Commands and button clicks are not retried."""
        for attempt, delay in enumerate([0, *self.retry_delays] if kind == "events_api" else [0]):
            if delay:
                await asyncio.sleep(delay)
            with suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
                async with asyncio.timeout(3):
                    send = self._send_over_http if self.request_url else self._send_over_socket
                    if await send(envelope_id, kind, payload, attempt):
                        break
        del self.pending_events[envelope_id]

    async def _send_over_socket(self, envelope_id, kind, payload, attempt):
        if not self.sockets:
            return False
        envelope = {"envelope_id": envelope_id, "type": kind, "payload": payload, "accepts_response_payload": False}
        await self._random.choice(self.sockets).send_json(envelope | {"retry_attempt": attempt})
        return await self.pending_events[envelope_id].wait()

    async def _send_over_http(self, envelope_id, kind, payload, attempt):
        form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
        body = json.dumps(payload) if kind == "events_api" else urlencode(form)
        headers = build_signed_headers(body) | ({"X-Slack-Retry-Num": str(attempt)} if attempt else {})
        async with aiohttp.request("POST", self.request_url, data=body, headers=headers) as response:
            return response.ok

    async def _handle_socket(self, request):
        if request.match_info["ticket"] not in self._tickets:
            raise web.HTTPForbidden
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello"})
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT and (ack := self.pending_events.get(frame.json()["envelope_id"])):
                    ack.set()
        finally:
            self.sockets.remove(socket)
        return socket

    async def _handle_method(self, request):
        body = await request.json() if request.content_type == "application/json" else await request.post()
        return await self._handle_api_request(request, request.match_info["method"], {**request.query, **body})

    async def call_method(self, request, method, arguments):
        if method not in SCOPE_BY_METHOD or method in self.unknown_methods:
            return self.build_error_response("unknown_method")
        token = self.app_token if method == "apps.connections.open" else self.bot_token
        if request.headers.get("Authorization") != f"Bearer {token}":
            return self.build_error_response("invalid_auth")
        if SCOPE_BY_METHOD[method] not in {None, *self.scopes}:
            return self.build_error_response("missing_scope", needed=SCOPE_BY_METHOD[method])
        result = await getattr(self, "_" + method.replace(".", "_").lower())(request, arguments)
        headers = {"x-oauth-scopes": ",".join(self.scopes)} if self.sends_scopes_header else {}
        return web.json_response({"ok": True, **result}, headers=headers)

    async def _auth_test(self, request, arguments):
        return {"user_id": BOT_USER, "bot_id": "B00000001", "team_id": TEAM, "user": "faqbot"} | (
            {"enterprise_id": self.enterprise_id} if self.enterprise_id else {}
        )

    def get_home_team(self, user):
        """On Enterprise Grid, a user's home workspace may differ from the bot's."""
        return EXTERNAL_TEAM if user in self.external_users else SIBLING_TEAM if self.enterprise_id else TEAM

    async def _users_info(self, request, arguments):
        user = {"id": arguments["user"], "team_id": self.get_home_team(int(arguments["user"][1:]))}
        if user["team_id"] == SIBLING_TEAM:
            user["enterprise_user"] = {"enterprise_id": self.enterprise_id, "teams": [TEAM, SIBLING_TEAM]}
        return {"user": user}

    async def _apps_connections_open(self, request, arguments):
        self._tickets.add(ticket := str(next(self._id_counter)))
        return {"url": f"{self.url.replace('http', 'ws')}/socket/{ticket}"}

    async def _conversations_open(self, request, arguments):
        if "D" + arguments["users"][1:] in self.blocked_chats:
            raise ApiError(self.build_error_response("user_disabled"))
        return {"channel": {"id": "D" + arguments["users"][1:]}}

    async def _conversations_info(self, request, arguments):
        channel = {"id": arguments["channel"], "is_ext_shared": bool(self.external_users)}
        return {"channel": channel | {"is_member": arguments["channel"] not in self.blocked_chats}}

    async def _chat_postmessage(self, request, arguments):
        channel = re.sub("^U", "D", arguments["channel"])
        if channel in self.blocked_chats:
            raise ApiError(self.build_error_response("not_in_channel"))
        message = self._parse_message(channel, arguments)
        await self._check_send(request, channel, message.text, [(self._channel_rate_limit, channel)])
        self.on_message_sent(message)
        self.echo_message(message)
        return {"channel": channel, "ts": message.id}

    async def _handle_response_url(self, request):
        channel, remaining_uses = self.response_urls.get(request.match_info["id"], (None, 0))
        if not remaining_uses:
            return web.Response(status=404, text="expired_url")
        self.response_urls[request.match_info["id"]] = (channel, remaining_uses - 1)
        message = await request.json()
        try:
            self._require(message.get("replace_original") is False, "replace_original must be false")
            if "blocks" in message:
                self.on_message_sent(self._parse_message(channel, message))
            else:
                self.callback_acks.append(message["text"])
        except ApiError:
            return web.Response(status=400, text="invalid_payload")
        return web.Response(text="ok")

    def _parse_message(self, channel, message):
        blocks = message.get("blocks") or [{"type": "section", "text": {"type": "mrkdwn", "text": message["text"]}}]
        self._require(0 < len(message["text"]) <= 4000 and len(blocks) <= 50, "msg_too_long")
        self._require(isinstance(message.get("thread_ts", ""), str), "invalid_thread_ts")
        try:
            for block in blocks:
                Block.parse(block).to_dict()
        except SlackObjectFormationError as error:
            self._require(False, f"invalid_blocks: {error}")
        buttons = [button for block in blocks if block["type"] == "actions" for button in block["elements"]]
        self._require(len({button["action_id"] for button in buttons}) == len(buttons) <= 25, "invalid_blocks")
        sent_message = SentMessage(channel, self.create_timestamp(), "", message, parent_id=message.get("thread_ts"))
        sent_message.buttons = {html.unescape(button["text"]["text"]): button["value"] for button in buttons}
        sent_message.mentions = re.findall(r"<[!@][^>]*>", message["text"])
        display_blocks(sent_message, blocks)
        return sent_message

    async def _files_getuploadurlexternal(self, request, arguments):
        self._require(int(arguments["length"]) > 0, "missing_argument")
        file_id = f"F{next(self._id_counter):08}"
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    async def _handle_upload(self, request):
        self.files[request.match_info["id"]] = await request.read()
        return web.Response(text="OK")

    async def _files_completeuploadexternal(self, request, arguments):
        channel, (file,) = arguments["channel_id"], json.loads(arguments["files"])
        self._require(re.fullmatch("[CGDZ][A-Z0-9]{8,}", channel), "invalid_arguments")
        upload = (file["title"], self.files[file["id"]])
        self.on_message_sent(
            SentMessage(channel, self.create_timestamp(), arguments.get("initial_comment", ""), arguments, file=upload)
        )
        return {"files": [file]}

    async def _files_info(self, request, arguments):
        return {"file": {"id": arguments["file"]} | self.file_details[arguments["file"]]}

    async def _handle_download(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}" or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        return web.Response(body=self.files[request.match_info["id"]], headers={"Content-Disposition": "attachment"})

    def create_timestamp(self):
        return f"{self.get_time()}.{next(self._id_counter):06}0"  # ends in a zero, which a float would lose
