"""Knowledge: the history of changes, and undo."""

from aiohttp import web

from askwell.bots.formatting.edits import format_undo_result
from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.errors import ConflictError
from askwell.engine.knowledge import versions

PAGE_SIZE = 25
routes = RouteTable("knowledge")


@routes.get("/knowledge/history")
def list_changes(request: ConsoleRequest) -> web.Response:
    page_number = request.get_page_number()
    with request.services.database.read() as connection:
        changes = versions.list_changes(connection, PAGE_SIZE + 1, (page_number - 1) * PAGE_SIZE)
    return request.render(
        "knowledge/history.html.j2",
        changes=changes[:PAGE_SIZE],
        page_number=page_number,
        has_next=len(changes) > PAGE_SIZE,
    )


@routes.get("/knowledge/history/{change_id}")
def show_change(request: ConsoleRequest) -> web.Response:
    page_number = request.get_page_number()
    with request.services.database.read() as connection:
        change = versions.require_change(connection, request.get_path_id("change_id"))
        entry_changes = versions.list_changed_entries(connection, change, PAGE_SIZE + 1, (page_number - 1) * PAGE_SIZE)
    return request.render(
        "knowledge/change.html.j2",
        change=change,
        entry_changes=entry_changes[:PAGE_SIZE],
        page_number=page_number,
        has_next=len(entry_changes) > PAGE_SIZE,
    )


@routes.post("/knowledge/history/{change_id}/undo")
def undo_change(request: ConsoleRequest) -> web.Response:
    try:
        result = request.admin.undo_change(request.get_path_id("change_id"))
        flash = request.build_change_flash(format_undo_result(result), result.change_id)
    except ConflictError as error:
        flash = Flash(request.translator.translate_message(str(error)), is_error=True)
    return request.redirect(request.get_next_path("/knowledge/history"), flash)
