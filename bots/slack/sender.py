"""Sends messages and downloads files through Slack's Web API."""

from contextlib import suppress

from askwell.bots.errors import PermanentError
from askwell.bots.events import Attachment
from askwell.bots.messages import FileMessage, OutboundMessage, Reply
from askwell.bots.slack.mrkdwn import escape_text
from askwell.bots.slack.parser import PLATFORM
from askwell.bots.slack.renderer import fits_message_limit, render_message
from askwell.bots.slack.transport import SlackClient, translate_errors
from askwell.bots.storage.uploads import Upload


class SlackMessageSender:
    name = PLATFORM
    fits_message_limit = staticmethod(fits_message_limit)

    def __init__(self, client: SlackClient) -> None:
        self._client = client

    async def send_message(self, message: OutboundMessage) -> str | None:
        with translate_errors():
            if isinstance(message, Reply):
                return await self._post_reply(message)
            if isinstance(message, FileMessage):
                await self._upload_file(message)
            elif message.text and message.callback_id:
                thread = {"thread_ts": message.address.thread_id} if message.address.thread_id else {}
                await self._client.send_response(message.callback_id, {"text": escape_text(message.text), **thread})
        return None

    async def download_attachment(self, attachment: Attachment) -> Upload:
        name, url = attachment.name, attachment.file_reference
        with translate_errors():
            if "/" not in url:  # a file id
                file = (await self._client.files_info(file=url))["file"]
                name, url = file.get("name", name), file.get("url_private_download", "")
            return Upload(name, await self._client.download_file(url))

    async def _post_reply(self, reply: Reply) -> str | None:
        channel, fields = reply.address.chat_id, render_message(reply)
        thread_ts = reply.address.thread_id or reply.address.reply_to_message_id
        if target := reply.address.ephemeral:
            with suppress(PermanentError):
                await self._client.send_response(target.response_url, fields)
                return None
            channel, thread_ts = target.user_id, None  # the URL has expired, and a direct message is private too
        return str((await self._client.chat_postMessage(channel=channel, thread_ts=thread_ts, **fields))["ts"])

    async def _upload_file(self, file: FileMessage) -> None:
        channel, thread_ts = file.address.chat_id, file.address.thread_id
        if channel.startswith(("U", "W")):  # unlike chat.postMessage, an upload does not accept a user id
            channel = (await self._client.conversations_open(users=channel))["channel"]["id"]
        await self._client.files_upload_v2(
            content=file.content, filename=file.name, channel=channel, thread_ts=thread_ts, initial_comment=file.caption
        )
