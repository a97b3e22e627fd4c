"""Importing and syncing web sites from a chat. There is no preview, because it would crawl the site twice."""

from dataclasses import replace

from sqlalchemy import Connection

from askwell.bots.delivery.queue import INBOUND
from askwell.bots.events import Message
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import build_code_block
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.messages import HandlerResult, Reply
from askwell.bots.storage import jobs
from askwell.bots.storage.serialization import EVENT_CODEC
from askwell.engine.errors import NotFoundError
from askwell.engine.importer.sites.urls import is_url, parse_site_url


def find_url(message: Message) -> str | None:
    """The command's only argument, or its link target. Anything but a URL would be imported as a local path."""
    spans = parse_markdown(message.markdown)
    url = (spans[0].url if len(spans) == 1 else None) or message.text
    return url if is_url(url) and len(url.split()) == 1 else None


def import_site(context: HandlerContext, message: Message, url: str) -> HandlerResult:
    def crawl_site() -> str:
        report = context.admin.import_files([url], progress=context.progress)
        hint = [f"To revert it, send {message.command_prefix}undo {report.change_id}"] if report.change_id else []
        return "\n".join([*report.format_lines(), *hint])

    if not message.is_deferred:
        parse_site_url(url)  # reject an invalid URL before it is acknowledged
        return _defer_command(context, message)
    return HandlerResult([context.apply_change(message, crawl_site)])


def sync_sites(context: HandlerContext, message: Message) -> HandlerResult:
    if not context.admin.list_sites():
        raise NotFoundError(f"No site has been imported. Send {message.command_prefix}import URL first.")
    if not message.is_deferred:
        return _defer_command(context, message)
    lines = [line for result in context.admin.sync_sites(progress=context.progress) for line in result.format_lines()]
    return HandlerResult([Reply(message.address, (build_code_block(context.translate_lines(lines)),))])


def _defer_command(context: HandlerContext, message: Message) -> HandlerResult:
    """Enqueue `message` in a separate partition, so that a crawl does not block the chat's later messages."""
    address = replace(context.access.get_private_address(message), ephemeral=None)  # a response URL would expire
    payload = EVENT_CODEC.dump_json(replace(message, address=address, is_deferred=True)).decode()
    job = jobs.NewJob(f"{INBOUND}{address.qualified_chat_id}/sites", message.qualified_user_id, payload)

    def enqueue_and_reply(connection: Connection) -> list[Reply]:
        jobs.insert_jobs(connection, [job])
        destination = "this chat" if address.chat_id == message.address.chat_id else "our direct chat"
        text = f"Reading the pages, which can take minutes. I will send the result to {destination}."
        return [context.build_admin_reply(message, text)]

    return HandlerResult(write=enqueue_and_reply)
