"""Admin commands in a chat. Each handler takes the groups of its `argument_pattern`, as Markdown."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import Connection

from askwell.bots.events import Address, Event, Message
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import RichText, Span, build_code_block, render_plain_text
from askwell.bots.handlers import handoffs, sites, ticket_answers, uploads
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.messages import FileMessage, HandlerResult, OutboundMessage, Reply, SignInRequest
from askwell.bots.services.reports import ExportSelection
from askwell.bots.storage import jobs, tickets
from askwell.bots.storage.admin_languages import load_majority_language, save_languages
from askwell.bots.storage.console_tokens import TOKEN_TTL
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import ConfigurationError, ValidationError
from askwell.engine.text.formatting import format_excerpt

_MAX_LIST_LENGTH = 10
_ID = r"#?([0-9]{1,9})"


def _teach_answer(context: HandlerContext, message: Message, question: str, answer: str) -> HandlerResult:
    title = render_plain_text(parse_markdown(question))
    return HandlerResult([context.apply_change(message, lambda: context.admin.teach_answer(title, answer))])


def _correct_answer(context: HandlerContext, message: Message, entry_id: str, answer: str) -> HandlerResult:
    return HandlerResult([context.apply_change(message, lambda: context.admin.update_answer(int(entry_id), answer))])


def _delete_entry(context: HandlerContext, message: Message, entry_id: str) -> HandlerResult:
    return HandlerResult([context.apply_change(message, lambda: context.admin.delete_entry(int(entry_id)))])


def _undo_change(context: HandlerContext, message: Message, change_id: str) -> HandlerResult:
    undo = partial(context.admin.undo_change, int(change_id) if change_id else None)
    return HandlerResult([context.apply_change(message, undo)])


def _save_reply(context: HandlerContext, message: Message, ticket_id: str, title: str) -> HandlerResult:
    return ticket_answers.save_reply(context, message, int(ticket_id), title=render_plain_text(parse_markdown(title)))


def _attach_entry(context: HandlerContext, message: Message, ticket_id: str, entry_id: str) -> HandlerResult:
    return ticket_answers.attach_entry(context, message, int(ticket_id), int(entry_id), send=False)


def close_ticket(context: HandlerContext, event: Event, ticket_id: str) -> HandlerResult:
    with context.database.read() as connection:
        ticket = tickets.require_ticket(connection, int(ticket_id))
    return handoffs.close_ticket(context, event, ticket, by_admin=True)


def _list_tickets(context: HandlerContext, message: Message) -> HandlerResult:
    with context.database.read() as connection:
        lines = [
            f"{ticket.id}. {ticket.time:%Y-%m-%d %H:%M} {ticket.asker} "
            f"({context.translate_text(status)}): {format_excerpt(ticket.question)}"
            for ticket in tickets.list_open_tickets(connection)
            for status in ["waiting" if tickets.get_reply_text(connection, ticket.id) is None else "replied"]
        ]
    return _send_private_text(context, message, lines or [context.translate_text("No hand-off is open.")])


def _find_entries(context: HandlerContext, message: Message) -> HandlerResult:
    entries = context.admin.search_entries(message.text, _MAX_LIST_LENGTH)
    lines = [f"#{entry.id} {format_excerpt(entry.title)}: {format_excerpt(entry.answer)}" for entry in entries]
    return _send_private_text(context, message, lines or [context.translate_text("No entry contains those words.")])


def _show_entry(context: HandlerContext, message: Message, entry_id: str) -> HandlerResult:
    entry = context.admin.get_entry(int(entry_id))
    translate = context.translate_text
    heading = translate(f"#{entry.id}, from {entry.source}") + ("" if entry.enabled else f", {translate('disabled')}")
    questions = [translate("Q: ") + question for question in entry.questions[:_MAX_LIST_LENGTH]]
    return _send_private_text(context, message, [heading, *questions, translate("A: ") + entry.answer])


def _show_history(context: HandlerContext, message: Message) -> HandlerResult:
    lines = [
        f"{change.id}. {change.time:%Y-%m-%d %H:%M} {change.author}: {context.translate_text(change.summary)}"
        + context.translate_text(" (undone)") * change.undone
        for change in context.admin.list_changes(_MAX_LIST_LENGTH)
    ]
    return _send_private_text(context, message, lines or [context.translate_text("Nothing has been changed yet.")])


def _show_statistics(context: HandlerContext, message: Message, days: str) -> HandlerResult:
    lines = context.reports.get_statistics(max(1, int(days or 7))).format_lines()
    if failed_count := context.reports.get_queue_counts().failed:
        lines.append(f"Failed messages: {failed_count}. Send {message.command_prefix}retry to try them again.")
    return _send_private_text(context, message, [context.translate_lines(lines)])


def _export_log(context: HandlerContext, message: Message, extension: str) -> HandlerResult:
    write_file = partial(context.reports.write_export, selection=ExportSelection())
    return _send_file(context, message, "low-confidence", extension, write_file)


def _export_todo(context: HandlerContext, message: Message, extension: str) -> HandlerResult:
    return _send_file(context, message, "to-do", extension, context.reports.write_todo)


def _import_source(context: HandlerContext, message: Message) -> HandlerResult:
    if context.upload is None and (url := sites.find_url(message)):
        return sites.import_site(context, message, url)
    return uploads.preview_upload(context, message)


def _retry_jobs(context: HandlerContext, message: Message) -> HandlerResult:
    def retry_and_reply(connection: Connection) -> list[Reply]:
        job_count = jobs.retry_failed_jobs(connection)
        return [
            context.build_admin_reply(message, f"Trying {job_count} again." if job_count else "No message has failed.")
        ]

    return HandlerResult(write=retry_and_reply)


def _set_language(context: HandlerContext, message: Message, name: str) -> HandlerResult:
    selected_language = None if name.lower() == "auto" else name.lower()

    def save_and_reply(connection: Connection) -> list[Reply]:
        save_languages(connection, message.qualified_user_id, selected_language=selected_language)
        language = load_majority_language(connection, [message.qualified_user_id])
        source = "the language that you selected" if selected_language else "the language of your latest message"
        return [replace(context, language=language).build_admin_reply(message, f"I will reply in {source}.")]

    return HandlerResult(write=save_and_reply)


def _send_sign_in_link(context: HandlerContext, message: Message) -> HandlerResult:
    if context.console_url is None:
        raise ConfigurationError(
            "The console is off. Set ASKWELL_CONSOLE=true, or set ASKWELL_CONSOLE_URL to where `askwell console` runs."
        )
    if not (message.is_direct or message.address.ephemeral):  # nobody else sees a Slack slash command
        raise ValidationError("A sign-in link is private. Send that command in our direct chat.")
    user_id, minutes = message.qualified_user_id, TOKEN_TTL["link"].seconds // 60
    text = context.translate_text(f"This link signs you in once, within {minutes} minutes. Do not share it.")
    address = message.address if message.is_direct else Address.parse(user_id)
    reply = Reply(address, (Span(text),), sign_in=SignInRequest(context.console_url, user_id))
    return _add_redirect_notice(context, message, reply)


def _send_file(
    context: HandlerContext, message: Message, stem: str, extension: str, write_file: Callable[[Path], int]
) -> HandlerResult:
    name = f"{stem}-{get_utc_now():%Y-%m-%d}.{extension.lower() or 'csv'}"
    with TemporaryDirectory(dir=context.admin.temporary_directory) as directory:
        row_count = write_file(Path(directory, name))
        content = Path(directory, name).read_bytes()
    if not row_count:
        return HandlerResult(
            [context.build_admin_reply(message, "There is nothing to export: no question has been missed.")]
        )
    address, caption = context.access.get_private_address(message), context.translate_text(f"Rows: {row_count:,}")
    return _add_redirect_notice(context, message, FileMessage(address, name, content, caption))


def _send_private_text(context: HandlerContext, message: Message, lines: list[str]) -> HandlerResult:
    address = message.address if message.address.ephemeral else context.access.get_private_address(message)
    return _add_redirect_notice(
        context, message, Reply(address, (build_code_block("\n".join(lines)),), importance="vital")
    )


def _add_redirect_notice(context: HandlerContext, message: Message, response: OutboundMessage) -> HandlerResult:
    if response.address == message.address:
        return HandlerResult([response])
    return HandlerResult([response, context.build_admin_reply(message, "I am sending that to our direct chat.")])


class Command(NamedTuple):
    handler: Callable[..., HandlerResult]
    argument_pattern: str
    usage: str
    description: str


COMMANDS = {
    "teach": Command(_teach_answer, r"([^|｜\n]+)[|｜\n](.+)", "QUESTION | ANSWER", "add an answer, or replace one"),
    "correct": Command(_correct_answer, rf"{_ID}\s(.+)", "ENTRY ANSWER", "change an entry's answer"),
    "delete": Command(_delete_entry, _ID, "ENTRY", "delete an entry"),
    "undo": Command(_undo_change, f"(?:{_ID})?", "[CHANGE]", "undo the last change, or an earlier one"),
    "find": Command(_find_entries, ".+", "WORDS", "list entries with their numbers"),
    "show": Command(_show_entry, _ID, "ENTRY", "show an entry in full"),
    "history": Command(_show_history, "", "", "list the latest changes"),
    "save": Command(_save_reply, rf"{_ID}\s(.+)", "QUESTION_NUMBER TITLE", "save the reply to a handed-off question"),
    "attach": Command(_attach_entry, rf"{_ID}\s+{_ID}", "QUESTION_NUMBER ENTRY", "make an entry its answer"),
    "handoffs": Command(_list_tickets, "", "", "list the open hand-offs"),
    "close": Command(close_ticket, _ID, "QUESTION_NUMBER", "close a hand-off"),
    "stats": Command(_show_statistics, "([0-9]{0,5})", "[DAYS]", "count questions, answers and votes"),
    "export": Command(_export_log, r"\.?(csv|xlsx|jsonl)?", "[csv|xlsx|jsonl]", "the low-confidence log, as a file"),
    "todo": Command(_export_todo, r"\.?(csv|xlsx)?", "[csv|xlsx]", "unanswered questions, to fill in and send back"),
    "import": Command(_import_source, ".*", "URL", "import a web site; or just send me a file: a preview comes first"),
    "sync": Command(sites.sync_sites, "", "", "read the imported sites again now"),
    "console": Command(_send_sign_in_link, "", "", "get a link that signs you in to the web console"),
    "retry": Command(_retry_jobs, "", "", "try the failed messages again"),
    "language": Command(_set_language, "(zh|en|auto)", "zh|en|auto", "set the language of my replies to you"),
}


def run_command(context: HandlerContext, message: Message, name: str) -> HandlerResult:
    if (match := _match_arguments(name, message)) is None:
        raise ValidationError(f"Write it like this: {_format_usage(context, name, message)}")
    return COMMANDS[name].handler(context, message, *(group.strip() for group in match.groups("")))


def is_question(message: Message, *, is_admin: bool) -> bool:
    """Whether a message that starts with a command name but no slash is a question: "delete my account how?"."""
    if not (message.text_with_command and message.text and message.command in COMMANDS):
        return False
    has_question_mark = message.text.endswith(("?", "？"))
    is_valid = bool(
        sites.find_url(message) if message.command == "import" else _match_arguments(message.command, message)
    )
    if is_admin:
        return has_question_mark and not is_valid
    return "|" not in message.text and (has_question_mark or not is_valid or message.command == "find")


def build_help_text(context: HandlerContext, message: Message) -> RichText:
    lines = [
        f"{_format_usage(context, name, message)}\n    {context.translate_text(command.description)}"
        for name, command in COMMANDS.items()
    ]
    return Span(context.translate_text("\n\nFor admins:\n")), build_code_block("\n".join(lines))


def _match_arguments(name: str, message: Message) -> re.Match[str] | None:
    return re.fullmatch(COMMANDS[name].argument_pattern, message.markdown, re.DOTALL | re.IGNORECASE)


def _format_usage(context: HandlerContext, name: str, message: Message) -> str:
    return f"{message.command_prefix}{name} {context.translate_text(COMMANDS[name].usage)}".strip()
