"""A strict Bot API server: long polling, redelivery until acknowledged, webhooks, limits and Telegram's own errors."""

import asyncio
import json
import re
import time
from collections import deque
from contextlib import suppress
from itertools import islice

import aiohttp
from aiohttp import web

from tests.fakes.base import ApiError, FakePlatform, SentMessage, TokenBucket

TOKEN = "7000001:AAE-fake-telegram-token-0123456789abc"
BOT = {"id": 7000001, "is_bot": True, "first_name": "FAQ", "username": "faqbot"}

# For each method: its required parameters, then the optional ones that this server supports.
METHODS = {
    "getMe": ("", ""),
    "getUpdates": ("", "offset limit timeout allowed_updates"),
    "setWebhook": ("url", "secret_token allowed_updates max_connections"),
    "deleteWebhook": ("", ""),
    "getWebhookInfo": ("", ""),
    "setMyCommands": ("commands", "language_code"),
    "getChatMemberCount": ("chat_id", ""),
    "getChatMember": ("chat_id user_id", ""),
    "sendChatAction": ("chat_id action", ""),
    "getFile": ("file_id", ""),
    "answerCallbackQuery": ("callback_query_id", "text"),
    "sendDocument": ("chat_id document", "caption message_thread_id"),
    "sendMessage": ("chat_id text", "entities reply_markup link_preview_options message_thread_id reply_parameters"),
}

# Telegram detects neither entity next to a letter of any script.
MENTION_PATTERN = r"(?<!\w)@[A-Za-z0-9_]{2,32}(?!\w)"
COMMAND_PATTERN = r"(?<![\w/<>])/[A-Za-z0-9_]{1,64}+(?:@[A-Za-z0-9_]{3,32}+)?+(?![\w/<>])"


def count_utf16_units(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _build_error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return web.json_response(body | ({"parameters": parameters} if parameters else {}), status=status)


class TelegramApi(FakePlatform):
    name = "telegram"

    def __init__(self):
        super().__init__()
        self.token = TOKEN
        self.privacy_mode = False
        self.pending_events = deque()  # updates not yet acknowledged
        self.webhook = None  # (URL, secret)
        self.migrated_chats = {}
        self.topics = set()
        self.channels = set()
        self.muted_chats = set()  # groups and channels in which the bot may not sent_message
        self.allowed_updates = []  # empty for all update types
        self.serves_files = True  # a self-hosted server has no /file/ route
        self.local_directory = None  # set for a self-hosted server with --local
        self.files = {}
        self.open_queries = set()
        self.on_result = lambda method, result: None
        self._update_available = asyncio.Event()
        self._current_poll = None
        self._chat_limit, self._group_limit = TokenBucket(1, 12), TokenBucket(1 / 3, 20)
        self._global_limit = TokenBucket(30, 30)

    @property
    def environment(self):
        return {
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "ASKWELL_TELEGRAM_API_URL": self.url,
            "ASKWELL_TELEGRAM_AUDIENCE": "everyone",
        }

    @property
    def has_listener(self):
        return bool(self.webhook or self.call_counts["getUpdates"] > 1)

    def build_routes(self):
        return [
            web.post("/bot{token}/{method}", self._handle_method),
            web.get("/file/bot{token}/{path}", self._handle_download),
        ]

    def push_event(self, update):
        if self.allowed_updates and not update.keys() & set(self.allowed_updates):
            return
        self.pending_events.append(update)
        self._update_available.set()

    def build_fault_response(self, fault, seconds):
        if fault == "429":
            return _build_error(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)
        return (
            self.build_error_response("MESSAGE_REFUSED")
            if fault == "400"
            else _build_error(500, "Internal Server Error")
        )

    def build_error_response(self, error):
        return _build_error(400, f"Bad Request: {error}")

    async def _handle_method(self, request):
        if request.match_info["token"] != self.token:
            return _build_error(401, "Unauthorized")
        return await self._handle_api_request(request, request.match_info["method"], dict(await request.post()))

    async def _handle_download(self, request):
        content = self.files.get(request.match_info["path"]) if request.match_info["token"] == self.token else None
        return (
            _build_error(404, "Not Found") if content is None or not self.serves_files else web.Response(body=content)
        )

    async def call_method(self, request, method, arguments):
        if method not in METHODS or method in self.unknown_methods:
            return _build_error(404, "Not Found")
        required, optional = (set(names.split()) for names in METHODS[method])
        self._require(required <= set(arguments) <= required | optional, f"wrong parameters for {method}")
        result = await getattr(self, "_" + re.sub("[A-Z]", lambda m: "_" + m[0].lower(), method))(request, **arguments)
        self.on_result(method, result)
        return web.json_response({"ok": True, "result": result})

    async def _get_me(self, request):
        return BOT | {"can_read_all_group_messages": not self.privacy_mode}

    async def _get_updates(self, request, offset="0", limit="100", timeout="0", allowed_updates="[]"):
        self.allowed_updates = json.loads(allowed_updates)
        if self.webhook:
            raise ApiError(_build_error(409, "Conflict: can't use getUpdates method while webhook is active"))
        while self.pending_events and self.pending_events[0]["update_id"] < int(offset):
            self.pending_events.popleft()
        self._current_poll = request
        self._update_available.set()  # terminates the previous long poll
        await asyncio.sleep(0)
        if not self.pending_events:
            self._update_available.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._update_available.wait(), min(50, int(timeout)))
        if self._current_poll is not request:
            raise ApiError(_build_error(409, "Conflict: terminated by other getUpdates request"))
        return list(islice(self.pending_events, int(limit)))

    async def _set_webhook(self, request, url, secret_token="", allowed_updates="[]", max_connections="40"):
        self._require(re.fullmatch(r"[\w-]{0,256}", secret_token), "secret token contains unallowed characters")
        if self.webhook is None:
            self._create_task(self._deliver_to_webhook())
        self.webhook, self.allowed_updates = (url, secret_token), json.loads(allowed_updates)
        return True

    async def _deliver_to_webhook(self):
        async with aiohttp.ClientSession() as session:
            while self.webhook:
                if self.pending_events:
                    headers = {"X-Telegram-Bot-Api-Secret-Token": self.webhook[1]}
                    with suppress(aiohttp.ClientError):
                        async with session.post(
                            self.webhook[0], json=self.pending_events[0], headers=headers
                        ) as response:
                            if response.ok:
                                self.pending_events.popleft()
                                continue
                await asyncio.sleep(0.01)

    async def _delete_webhook(self, request):
        self.webhook = None
        return True

    async def _get_webhook_info(self, request):
        url = self.webhook[0] if self.webhook else ""
        return {"url": url, "has_custom_certificate": False, "pending_update_count": len(self.pending_events)}

    async def _set_my_commands(self, request, commands, language_code=""):
        for command in json.loads(commands):
            self._require(re.fullmatch("[a-z0-9_]{1,32}", command["command"]), "BOT_COMMAND_INVALID")
        return True

    async def _get_chat_member_count(self, request, chat_id):
        if chat_id.startswith("-"):  # it succeeds for any known user, even one who blocked the bot
            self._check_chat(chat_id)
        return 2

    async def _get_chat_member(self, request, chat_id, user_id):
        if chat_id not in self.muted_chats:
            return {"status": "member", "user": BOT}
        if chat_id in self.channels:
            return {"status": "administrator", "user": BOT, "can_post_messages": False}
        return {"status": "restricted", "user": BOT, "can_send_messages": False}

    async def _send_chat_action(self, request, chat_id, action):
        self._require(chat_id not in self.channels, "chat actions can't be sent to channel chats")
        self._check_chat(chat_id)
        return True

    async def _get_file(self, request, file_id):
        self._require(len(self.files[file_id]) <= 20 * 2**20, "file is too big")
        file_path = file_id
        if self.local_directory:
            file_path = self.local_directory / self.token / "documents" / file_id
            file_path.parent.mkdir(parents=True, exist_ok=True)
            file_path.write_bytes(self.files[file_id])
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": str(file_path)}

    async def _answer_callback_query(self, request, callback_query_id, text=""):
        self._require(len(text) <= 200, "MESSAGE_TOO_LONG")
        if callback_query_id not in self.open_queries:
            raise ApiError(
                self.build_error_response("query is too old and response timeout expired or query ID is invalid")
            )
        self.open_queries.remove(callback_query_id)
        if text:
            self.callback_acks.append(text)
        return True

    async def _send_document(self, request, chat_id, document, caption="", **options):
        content = document.file.read()
        self._require(0 < len(content) <= 50 * 2**20, "file must be non-empty")
        self._require(len(caption) <= 1024, "message caption is too long")
        return await self._accept_message(
            request, SentMessage(chat_id, "", caption, options, file=(document.filename, content))
        )

    async def _send_message(self, request, chat_id, text, **options):
        self._require(text.strip(), "message text is empty")
        self._require(count_utf16_units(text) <= 4096, "message is too long")
        parent_id = json.loads(options.get("reply_parameters", "{}")).get("message_id")
        sent_message = SentMessage(chat_id, "", text, options, parent_id=parent_id and str(parent_id))
        self._parse_entities(sent_message, json.loads(options.get("entities", "[]")))
        for row in json.loads(options.get("reply_markup", "{}")).get("inline_keyboard", []):
            self._require(len(row) <= 8, "too many buttons in a row")
            for button in row:
                self._require(
                    button["text"] and 1 <= len(button["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID"
                )
                sent_message.buttons[button["text"]] = button["callback_data"]
        return await self._accept_message(request, sent_message)

    def _parse_entities(self, sent_message, entities):
        self._require(len(entities) <= 100, "entities past the hundredth are dropped")
        encoded = sent_message.text.encode("utf-16-le")
        outside_code = bytearray(encoded)  # Telegram detects mentions and commands only outside code
        for entity in entities:
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            self._require(0 <= start < end <= len(encoded), "entity ends after the end of the text")
            entity_text = encoded[start:end].decode("utf-16-le")
            if entity["type"] == "text_link":
                self._require(re.match(r"https?://[^/]+\.[^/]+", entity["url"]), "wrong HTTP URL")
                sent_message.links[entity_text] = entity["url"]
            elif entity["type"] == "bold":
                sent_message.bold.append(entity_text)
            elif entity["type"] in ("code", "pre"):
                outside_code[start:end] = bytes(end - start)
        sent_message.mentions = re.findall(MENTION_PATTERN, outside_code.decode("utf-16-le"))
        sent_message.commands = re.findall(COMMAND_PATTERN, outside_code.decode("utf-16-le"))

    def _check_chat(self, chat_id):
        if chat_id in self.blocked_chats:
            raise ApiError(_build_error(403, "Forbidden: bot was blocked by the user"))
        if chat_id in self.migrated_chats:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise ApiError(_build_error(400, description, migrate_to_chat_id=int(self.migrated_chats[chat_id])))

    async def _accept_message(self, request, sent_message):
        self._check_chat(sent_message.chat_id)
        thread_id = sent_message.payload.get("message_thread_id")
        self._require(
            thread_id is None or (sent_message.chat_id, int(thread_id)) in self.topics, "message thread not found"
        )
        limit = self._group_limit if sent_message.chat_id.startswith("-") else self._chat_limit
        limits = [(limit, sent_message.chat_id), (self._global_limit, None)]
        await self._check_send(request, sent_message.chat_id, sent_message.text, limits)
        sent_message.id = str(next(self._id_counter))
        self.on_message_sent(sent_message)
        return self.build_message(sent_message)

    def build_message(self, sent_message):
        message = {"message_id": int(sent_message.id), "date": int(time.time()), "from": BOT}
        message["chat"] = self.build_chat(sent_message.chat_id)
        if sent_message.chat_id in self.channels:
            message["sender_chat"] = message["chat"]
            del message["from"]
        if sent_message.parent_id:
            message["reply_to_message"] = message | {"message_id": int(sent_message.parent_id)}
        if thread_id := sent_message.payload.get("message_thread_id"):
            message |= {"message_thread_id": int(thread_id), "is_topic_message": True}
        return message | {"text": sent_message.text}

    def build_chat(self, chat_id):
        chat_type = "channel" if chat_id in self.channels else "supergroup" if chat_id.startswith("-") else "private"
        return {"id": int(chat_id), "type": chat_type}
