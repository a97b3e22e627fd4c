"""The Overview page."""

from aiohttp import web

from askwell.bots.storage import tickets
from askwell.bots.web.console.period import get_period_days
from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.export.report.summary import load_summary

_DEFAULT_DAYS = 30
_ENTRY_COUNT = 8
routes = RouteTable("overview")


@routes.get("/overview")
def show_overview(request: ConsoleRequest) -> web.Response:
    services, days = request.services, get_period_days(request, _DEFAULT_DAYS)
    with services.database.read() as connection:
        summary = load_summary(connection, days, _ENTRY_COUNT, request.language)
        handoff_count = len(tickets.list_open_tickets(connection))
    return request.render(
        "overview/index.html.j2",
        days=days,
        summary=summary,
        handoff_count=handoff_count,
        queue=services.reports.get_queue_counts(),
        engine=services.load_engine().get_status(),
    )
