"""Base class of the fake Telegram and Slack: a loopback server that records the bot's messages and injects faults."""

import asyncio
import itertools
import math
import random
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

WAIT_TIMEOUT_SECONDS = 20


@dataclass
class SentMessage:
    """A message from the bot, as the platform's client would render it."""

    chat_id: str
    id: str
    text: str
    payload: dict
    parent_id: str | None = None  # the quoted message, or the root of the thread
    buttons: dict = field(default_factory=dict)  # label -> data
    links: dict = field(default_factory=dict)  # label -> URL
    bold: list = field(default_factory=list)
    mentions: list = field(default_factory=list)  # only those that trigger a notification
    commands: list = field(default_factory=list)  # only those that are clickable
    file: tuple | None = None  # (name, content)
    time: float = field(default_factory=time.monotonic)


class ApiError(Exception):
    """Aborts an API call with the HTTP `response`."""

    def __init__(self, response):
        self.response = response


class TokenBucket:
    """A rate limiter with one bucket per key."""

    def __init__(self, per_second, burst):
        self._tokens_per_second, self._capacity, self._buckets = per_second, burst, {}

    def consume_token(self, key):
        """Return 0 on success, or else the seconds until a token is available."""
        now = time.monotonic()
        tokens, updated_at = self._buckets.get(key, (self._capacity, now))
        tokens = min(self._capacity, tokens + (now - updated_at) * self._tokens_per_second)
        self._buckets[key] = (tokens - (tokens >= 1), now)
        return 0 if tokens >= 1 else math.ceil((1 - tokens) / self._tokens_per_second)


async def wait_until(condition, timeout=WAIT_TIMEOUT_SECONDS):
    """Poll `condition` and return its first truthy result."""
    async with asyncio.timeout(timeout):
        while not (result := condition()):
            await asyncio.sleep(0.002)
    return result


class FakePlatform:
    """Tests identify users and groups by small integers, which `get_user_id` and `get_group_id` map to ids."""

    def __init__(self):
        self.enforce_rate_limits = True
        self.clock_offset = 0  # seconds added to the send time of new messages
        self.on_message_sent = self._record_message
        self.sent_messages, self.callback_acks = [], []
        self.violations = []  # errors of calls that violated the platform's API contract
        self.call_counts = Counter()
        self.is_unavailable = False
        self.unknown_methods = set()
        self.blocked_chats = set()  # chats that have blocked or removed the bot
        self.send_gates = {}  # chat id -> an asyncio.Event that sends to the chat wait for
        self.faults_by_text = {}  # substring -> the fault of every send that contains it
        self.fault_rate, self.fault_counts = 0.0, Counter()
        self._queued_faults = deque()
        self._unread_messages = defaultdict(deque)
        self._random = random.Random(0)
        self._id_counter = itertools.count(1)
        self._tasks = set()

    async def __aenter__(self):
        app = web.Application(client_max_size=60 * 2**20)
        app.add_routes(self.build_routes())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.001)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *error):
        for task in list(self._tasks):
            task.cancel()
        await self._runner.cleanup()

    def qualify_id(self, id_):
        return f"{self.name}:{id_}"

    def get_time(self):
        return int(time.time()) + self.clock_offset

    def inject_send_faults(self, *faults):
        """Fail the next sends with `faults`, in order. A fault is "429", "500", "drop" or "400"."""
        self._queued_faults.extend(faults)

    async def receive_message(self, chat_id):
        return (await wait_until(lambda: self._unread_messages[chat_id])).popleft()

    async def receive_callback_ack(self):
        return (await wait_until(lambda: self.callback_acks)).pop(0)

    def get_unread_messages(self, chat_id):
        return list(self._unread_messages[chat_id])

    def _record_message(self, message):
        self.sent_messages.append(message)
        self._unread_messages[message.chat_id].append(message)

    def _create_task(self, coroutine):
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _handle_api_request(self, request, method, arguments):
        self.call_counts[method] += 1
        try:
            if self.is_unavailable:
                self._raise_fault(request, "500")
            if self._random.random() < self.fault_rate:
                self._raise_fault(request, self._random.choice(["429", "500", "drop"]))
            return await self.call_method(request, method, arguments)
        except ApiError as error:
            return error.response

    async def _check_send(self, request, chat_id, text, rate_limits):
        """Apply the gates, the injected faults and `rate_limits`, a list of (TokenBucket, key)."""
        if chat_id in self.send_gates:
            await self.send_gates[chat_id].wait()
        if self._queued_faults:
            self._raise_fault(request, self._queued_faults.popleft())
        for substring, fault in self.faults_by_text.items():
            if substring in text:
                self._raise_fault(request, fault)
        for bucket, key in rate_limits if self.enforce_rate_limits else ():
            if retry_after := bucket.consume_token(key):
                self._raise_fault(request, "429", retry_after)

    def _raise_fault(self, request, fault, retry_after=1):
        self.fault_counts[fault] += 1
        if fault == "drop" and request.transport:
            request.transport.abort()
        raise ApiError(self.build_fault_response(fault, retry_after))

    def _require(self, condition, error):
        if not condition:
            self.violations.append(error)
            raise ApiError(self.build_error_response(error))
