"""Clients that each send a question and await its reply: on the fake platforms, and on the HTTP API."""

import asyncio
import json
import time

from tests.fakes.base import SentMessage
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram

REPLY_TIMEOUT_SECONDS = 60


class _ChatClient:
    """A mixin for a fake platform. It has no rate limits, and keeps no replies."""

    def __init__(self):
        super().__init__()
        self.enforce_rate_limits, self.on_message_sent = False, self._complete_reply
        self._pending_replies = {}

    async def ask(self, question, user):
        reply = self._pending_replies[self.get_direct_chat_id(user)] = asyncio.Future()
        self.send_message(question, user)
        await reply

    def _complete_reply(self, message):
        if reply := self._pending_replies.pop(message.chat_id, None):  # a long answer has several parts
            reply.set_result(None)


class TelegramClient(_ChatClient, FakeTelegram):
    async def _send_message(self, request, chat_id, text, **options):
        """Skip the validation, which would take CPU from the bot."""
        return await self._accept_message(request, SentMessage(chat_id, "", text, options))


class SlackClient(_ChatClient, FakeSlack):
    def _parse_message(self, channel, message):
        """Skip the validation, which would take CPU from the bot."""
        return SentMessage(channel, self.create_timestamp(), message["text"], message)


class HttpClient:
    def __init__(self, session, port, token):
        self._session, self._url = session, f"http://127.0.0.1:{port}/v1/ask"
        self._headers = {"Authorization": f"Bearer {token}"}

    async def ask(self, question, user):
        body = json.dumps({"question": question, "user": user, "conversation": user})
        async with self._session.post(self._url, data=body, headers=self._headers, raise_for_status=True) as response:
            await response.read()


async def send_questions(clients, requests, concurrency):
    """Send each (question, user) of the iterator `requests`, and return the latencies in seconds."""
    latencies = []

    async def run_client(client):
        for question, user in requests:
            start_time = time.perf_counter()
            async with asyncio.timeout(REPLY_TIMEOUT_SECONDS):
                await client.ask(question, user)
            latencies.append(time.perf_counter() - start_time)

    await asyncio.gather(*(run_client(clients[index % len(clients)]) for index in range(concurrency)))
    return latencies
