"""Knowledge: searching the entries."""

import math

from aiohttp import web

from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.engine.knowledge import repository

PAGE_SIZE = 25
routes = RouteTable("knowledge")


@routes.get("/knowledge")
def search_entries(request: ConsoleRequest) -> web.Response:
    text, source, page_number = request.get_query("search"), request.get_query("source"), request.get_page_number()
    with request.services.database.read() as connection:
        offset = (page_number - 1) * PAGE_SIZE
        result = repository.search_entries(connection, text, PAGE_SIZE, offset=offset, source=source or None)
        source_counts = repository.count_entries_by_source(connection)
    return request.render(
        "knowledge/index.html.j2",
        result=result,
        source_counts=source_counts,
        page_number=page_number,
        page_count=math.ceil(result.total_count / PAGE_SIZE),
    )
