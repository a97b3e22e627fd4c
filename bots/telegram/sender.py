"""Sends messages and downloads attachments through the Bot API."""

import asyncio
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import telegram

from askwell.bots.adapter import FILE_TOO_LARGE_MESSAGE, MAX_FILE_BYTES
from askwell.bots.errors import PermanentError, TransientError
from askwell.bots.events import Attachment
from askwell.bots.messages import CallbackAck, FileMessage, OutboundMessage
from askwell.bots.storage.uploads import Upload
from askwell.bots.telegram import renderer
from askwell.bots.telegram.parser import PLATFORM
from askwell.bots.telegram.transport import call_api, translate_errors

_FILE_NOT_SERVED_MESSAGE = (
    "The Bot API server did not provide that file (HTTP {status}). A self-hosted server serves no files: run it with "
    "--local and let Askwell read its directory at the same path, or use `askwell import`."
)


class TelegramMessageSender:
    name = PLATFORM
    fits_message_limit = staticmethod(renderer.fits_message_limit)

    def __init__(self, bot: telegram.Bot) -> None:
        self._bot = bot

    async def send_message(self, message: OutboundMessage) -> str | None:
        address = message.address
        topic_id = int(address.thread_id) if address.thread_id else None
        with translate_errors():
            if isinstance(message, CallbackAck):
                await self._bot.answer_callback_query(message.callback_id, message.text or None)
                return None
            if isinstance(message, FileMessage):
                sent_message = await self._bot.send_document(
                    address.chat_id, message.content, message.caption, filename=message.name, message_thread_id=topic_id
                )
                return str(sent_message.message_id)
            parameters = renderer.render_message(message) | {"chat_id": address.chat_id, "message_thread_id": topic_id}
            return str((await call_api(self._bot, "sendMessage", **parameters))["message_id"])

    async def download_attachment(self, attachment: Attachment) -> Upload:
        _check_file_size(attachment.size)
        with translate_errors():
            file = await call_api(self._bot, "getFile", file_id=attachment.file_reference)
            return Upload(attachment.name, await self._download_file(file.get("file_path", "")))

    async def _download_file(self, file_path: str) -> bytes:
        """`file_path` may contain the token, so no error message includes it."""
        if Path(file_path).is_absolute():  # the server runs with --local
            with suppress(OSError):  # if it is on another host, a reverse proxy may serve the file
                return await asyncio.to_thread(_read_local_file, Path(file_path))
        status, content = await self._bot.request.do_request(f"{self._bot.base_file_url}/{quote(file_path)}", "GET")
        if status == 429:
            raise TransientError(f"Telegram cannot be reached (HTTP {status}).")
        if status != 200:
            raise PermanentError(_FILE_NOT_SERVED_MESSAGE.format(status=status))
        _check_file_size(len(content))
        return content


def _read_local_file(path: Path) -> bytes:
    if not path.is_file():
        raise FileNotFoundError
    _check_file_size(path.stat().st_size)
    return path.read_bytes()


def _check_file_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise PermanentError(FILE_TOO_LARGE_MESSAGE)
