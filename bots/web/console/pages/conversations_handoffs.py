"""The Conversations page's hand-offs."""

from aiohttp import web

from askwell.bots.services.handoff_replies import close_handoff, list_open_handoffs, load_handoff, send_reply
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.conversations.feedback import get_logged_question
from askwell.engine.conversations.search import load_exchange
from askwell.engine.errors import ConflictError, ValidationError

_PAGE_SIZE = 50
_EARLIER_MESSAGE_COUNT = 4
routes = RouteTable("conversations")


@routes.get("/conversations/handoffs")
def show_handoffs(request: ConsoleRequest) -> web.Response:
    with request.services.database.read() as connection:
        handoffs = list_open_handoffs(connection)
    page_number = request.get_page_number()
    return request.render(
        "conversations/handoffs.html.j2",
        handoffs=handoffs[(page_number - 1) * _PAGE_SIZE : page_number * _PAGE_SIZE],
        handoff_count=len(handoffs),
        page_number=page_number,
        has_next=len(handoffs) > page_number * _PAGE_SIZE,
    )


@routes.get("/conversations/handoffs/{ticket_id}")
def show_handoff(request: ConsoleRequest, error: str | None = None, status: int = 200) -> web.Response:
    with request.services.database.read() as connection:
        handoff = load_handoff(connection, request.get_path_id("ticket_id"))
        log_id = handoff.ticket.log_id
        is_logged = get_logged_question(connection, log_id) is not None  # retention may have deleted it
        records = load_exchange(connection, log_id, _EARLIER_MESSAGE_COUNT, 0) if is_logged else []
    return request.render("conversations/handoff.html.j2", status=status, handoff=handoff, records=records, error=error)


@routes.post("/conversations/handoffs/{ticket_id}/reply")
def reply_to_handoff(request: ConsoleRequest) -> web.Response:
    ticket_id, last_message_id = request.get_path_id("ticket_id"), request.get_integer_field("last_message_id")
    services, text = request.services, request.get_field("reply")
    try:
        send_reply(services.database, services.access, ticket_id, text, last_message_id=last_message_id)
    except (ValidationError, ConflictError) as error:
        return show_handoff(request, request.translator.translate_message(str(error)), get_error_status(error))
    flash = Flash(request.translator.translate("Your reply is queued. The running bot delivers it."))
    return request.redirect(f"/conversations/handoffs/{ticket_id}", flash)


@routes.post("/conversations/handoffs/{ticket_id}/close")
def end_handoff(request: ConsoleRequest) -> web.Response:
    close_handoff(request.services.database, request.services.access, request.get_path_id("ticket_id"))
    return request.redirect("/conversations/handoffs", Flash(request.translator.translate("The hand-off is closed.")))
