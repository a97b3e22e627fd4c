"""The Conversations page: the log, one conversation, the low-confidence export, and erasing a user."""

from datetime import date, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from askwell.bots.privacy.rows import ErasedRows
from askwell.bots.services.reports import ExportSelection
from askwell.bots.storage import tickets
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.conversations.counts import count_outcomes_by_platform
from askwell.engine.conversations.queries import LogFilter
from askwell.engine.conversations.search import (
    OUTCOME_CONDITIONS,
    Cursor,
    LogSearch,
    load_conversation,
    search_log,
)
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import NotFoundError, ValidationError

_PAGE_SIZE = 50
_NEIGHBOR_COUNT = 25
_MAX_SEARCH_LENGTH = 200
_CHUNK_BYTES = 1 << 18
_VOTES = {"up": 1, "down": -1}
_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
routes = RouteTable("conversations")


@routes.get("/conversations")
def show_log(request: ConsoleRequest) -> web.Response:
    with request.services.database.read() as connection:
        platforms = list(count_outcomes_by_platform(connection, None))
        handoff_count = len(tickets.list_open_tickets(connection))
        options = [(platform, platform) for platform in platforms]
        render = partial(
            request.render, "conversations/index.html.j2", platform_options=options, handoff_count=handoff_count
        )
        try:
            search, cursor = _parse_search(request, platforms), _parse_cursor(request)
        except ValidationError as error:
            return render(status=get_error_status(error), error=str(error), page=None)
        return render(error=None, page=search_log(connection, search, cursor, _PAGE_SIZE))


@routes.get("/conversations/messages/{log_id}")
def show_conversation(request: ConsoleRequest) -> web.Response:
    log_id = request.get_path_id("log_id")
    with request.services.database.read() as connection:
        records = load_conversation(connection, log_id, _NEIGHBOR_COUNT, _NEIGHBOR_COUNT)
        index = [record.id for record in records].index(log_id)
        ticket = tickets.find_open_ticket(connection, records[index].conversation)
    return request.render(
        "conversations/conversation.html.j2",
        records=records,
        record=records[index],
        ticket=ticket,
        has_earlier=index == _NEIGHBOR_COUNT,
        has_later=len(records) - index > _NEIGHBOR_COUNT,
    )


@routes.get("/conversations/export")
async def download_export(request: ConsoleRequest) -> web.StreamResponse:
    """The file is complete before the response starts, so that a failure is an error page and never a short file."""
    if (extension := request.get_query("format")) not in _CONTENT_TYPES:
        raise ValidationError(request.translator.translate("The format must be csv, xlsx or jsonl."))
    selection = ExportSelection(_parse_filter(request))
    name = f"unanswered-{get_utc_now().date()}.{extension}"
    headers = {"Content-Type": _CONTENT_TYPES[extension], "Content-Disposition": f'attachment; filename="{name}"'}
    with TemporaryDirectory(dir=request.services.admin.temporary_directory, ignore_cleanup_errors=True) as directory:
        path = Path(directory, name)
        await request.run_blocking(partial(request.services.reports.write_export, path, selection))
        with path.open("rb") as file:
            response = web.StreamResponse(headers=headers | {"Content-Length": str(path.stat().st_size)})
            await response.prepare(request.http)
            while request.http.method == "GET" and (
                chunk := await request.run_blocking(partial(file.read, _CHUNK_BYTES))
            ):
                await response.write(chunk)
    return response


@routes.get("/conversations/erase")
def show_erasure_form(request: ConsoleRequest) -> web.Response:
    return request.render("conversations/erase.html.j2", user=request.get_query("user"), error=None)


@routes.post("/conversations/erase")
def erase_user(request: ConsoleRequest) -> web.Response:
    user, translator = request.get_field("user").strip(), request.translator
    try:
        if not request.get_field("confirmed"):
            raise ValidationError(translator.translate("Confirm that the erasure cannot be undone."))
        if not all(user.partition(":")):
            raise ValidationError(translator.translate("Name the user with their platform, such as telegram:42."))
        result = request.services.erase_user(user)
        request.services.clusters.clear()
        if result.rows == ErasedRows() and not (result.rewritten_backups or result.unreadable_backups):
            raise NotFoundError(translator.translate("Nothing is stored about {user}.", user=user))
    except (ValidationError, NotFoundError) as error:
        return request.render("conversations/erase.html.j2", status=get_error_status(error), user=user, error=error)
    lines = [
        translator.translate(
            "Erased the user. Messages: {messages}. Phrasings: {phrasings}. Backups rewritten: {backups}.",
            messages=f"{result.rows.log_rows:,}",
            phrasings=result.rows.phrasings,
            backups=len(result.rewritten_backups),
        )
    ]
    if result.copies_remain:
        lines.append(
            translator.translate("A running export or backup keeps old copies. Erase the user again after it.")
        )
    if names := ", ".join(path.name for path in result.unreadable_backups):
        lines.append(translator.translate("Delete these backups, which cannot be rewritten: {names}.", names=names))
    if entry_ids := ", ".join(f"#{entry_id}" for entry_id in result.rows.retitled_entry_ids):
        lines.append(translator.translate("These entries need a new title: {entries}.", entries=entry_ids))
    is_incomplete = result.copies_remain or bool(result.unreadable_backups)
    return request.redirect("/conversations", Flash(" ".join(lines), is_error=is_incomplete))


def _parse_filter(request: ConsoleRequest, default_platforms: list[str] | None = None) -> LogFilter:
    try:
        since, until = (
            date.fromisoformat(text) if text else None for text in map(request.get_query, ("since", "until"))
        )
    except ValueError:
        raise ValidationError(request.translator.translate("Write a date as YYYY-MM-DD.")) from None
    if since and until and since > until:
        raise ValidationError(request.translator.translate("The first day is after the last."))
    platform = request.get_query("platform")
    return LogFilter(since, until, [platform] if platform else default_platforms or ())


def _parse_search(request: ConsoleRequest, platforms: list[str]) -> LogSearch:
    """The user is an id, with or without its platform."""
    user_id, user_platforms = request.get_query("user") or None, None
    if user_id:
        platform, separator, bare_id = user_id.partition(":")
        user_id, user_platforms = (bare_id, [platform]) if separator else (user_id, platforms)
    outcome = request.get_query("outcome")
    return LogSearch(
        _parse_filter(request, user_platforms),
        outcome if outcome in OUTCOME_CONDITIONS else None,
        _VOTES.get(request.get_query("vote")),
        user_id,
        request.get_query("text")[:_MAX_SEARCH_LENGTH],
    )


def _parse_cursor(request: ConsoleRequest) -> Cursor | None:
    if not (text := request.get_query("before")):
        return None
    time, _, log_id = text.partition("_")
    try:
        return Cursor(datetime.fromisoformat(time).replace(tzinfo=None), int(log_id[:18]))
    except ValueError:
        raise ValidationError(request.translator.translate("The link to this page is damaged.")) from None
