"""The console's aiohttp application. One middleware authenticates every request before it reaches a page."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from inspect import isawaitable, iscoroutinefunction

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from askwell.bots.storage import console_tokens
from askwell.bots.storage.cleanup import delete_expired_rows
from askwell.bots.web.console.localization import COMMON_CATALOG
from askwell.bots.web.console.pages import (
    conversations,
    conversations_handoffs,
    knowledge,
    knowledge_entries,
    knowledge_history,
    knowledge_sources,
    overview,
    playground,
    review,
    review_answers,
    sign_in,
)
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import Route
from askwell.bots.web.console.services import ConsoleServices
from askwell.bots.web.console.session import SESSION_COOKIE, Session
from askwell.bots.web.console.templating import get_content_security_policy
from askwell.engine.errors import AskwellError, StorageError

AUTHENTICATION_SCHEME = "Askwell-Console"
_PAGE_MODULES = (
    sign_in,
    review,
    review_answers,
    knowledge,
    knowledge_entries,
    knowledge_history,
    knowledge_sources,
    playground,
    conversations,
    conversations_handoffs,
    overview,
)
_THREAD_COUNT = 8  # edits wait in their threads while an import holds the knowledge lock
_SAFE_METHODS = ("GET", "HEAD")
_REQUEST = web.RequestKey("console_request", ConsoleRequest)
logger = logging.getLogger(__name__)


def create_console(services: ConsoleServices) -> web.Application:
    executor = ThreadPoolExecutor(_THREAD_COUNT, "askwell-console")
    routes: dict[web.AbstractRoute, Route] = {}

    @web.middleware
    async def guard_request(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = routes.get(request.match_info.route)
        if route:
            request = request.clone(client_max_size=route.max_body_bytes)
        console_request = ConsoleRequest(request, services, executor, route.page if route else COMMON_CATALOG)
        request[_REQUEST] = console_request
        try:
            await _authorize_request(console_request, route)
            return await handler(request)
        except ConnectionError:  # the browser left during an upload or a download
            raise
        except Exception as error:
            return await console_request.run_blocking(partial(_render_error, console_request, route, error))
        finally:
            for field in console_request.form.values():  # aiohttp closes only the files of the request that it created
                if isinstance(field, web.FileField):
                    field.file.close()

    async def run_lifecycle(_: web.Application) -> AsyncIterator[None]:
        await asyncio.to_thread(_delete_stale_rows, services)
        yield
        await asyncio.to_thread(services.imports.stop)
        await asyncio.to_thread(services.clusters.clear)
        executor.shutdown(wait=False, cancel_futures=True)

    app = web.Application(middlewares=[guard_request])
    for route in (route for module in _PAGE_MODULES for route in module.routes.routes):
        for method in _SAFE_METHODS if route.method == "GET" else (route.method,):
            routes[app.router.add_route(method, route.path, partial(_call_handler, route))] = route
    app.on_response_prepare.append(_add_security_headers)
    app.cleanup_ctx.append(run_lifecycle)
    return app


async def _authorize_request(request: ConsoleRequest, route: Route | None) -> None:
    """Set `request.session` and `request.form`. The body is read only after the cheaper checks."""
    if route is None or route.requires_session:
        request.session = await request.run_blocking(partial(_load_session, request))
    if route is None or request.http.method in _SAFE_METHODS:
        return
    if not _is_same_origin(request):
        raise web.HTTPForbidden
    if (request.http.content_length or 0) > route.max_body_bytes:
        raise web.HTTPRequestEntityTooLarge(route.max_body_bytes, request.http.content_length or 0)
    try:
        request.form = await request.http.post()
    except ValueError, LookupError, HttpProcessingError:  # a malformed body, or an unknown charset
        raise web.HTTPBadRequest from None
    if request.session and not request.session.is_valid_csrf_token(request.get_field("csrf_token")):
        raise web.HTTPForbidden


def _load_session(request: ConsoleRequest) -> Session:
    if token := request.http.cookies.get(SESSION_COOKIE):
        with request.services.database.open_connection() as connection:
            if user_id := console_tokens.find_token_user(connection, "session", token, request.services.access.admins):
                return Session(user_id, token)
    raise web.HTTPUnauthorized


def _is_same_origin(request: ConsoleRequest) -> bool:
    """A client that sends neither header is not a browser, and cannot be made to send a cookie."""
    headers = request.http.headers
    if fetch_site := headers.get("Sec-Fetch-Site"):
        return fetch_site in ("same-origin", "none")
    origin = headers.get("Origin")
    return origin in (None, str(request.public_url.origin()), f"http://{request.http.host}")


async def _call_handler(route: Route, http_request: web.Request) -> web.StreamResponse:
    request = http_request[_REQUEST]
    call_handler = partial(route.handler, request)
    result = call_handler() if iscoroutinefunction(route.handler) else await request.run_blocking(call_handler)
    return await result if isawaitable(result) else result


def _render_error(request: ConsoleRequest, route: Route | None, error: Exception) -> web.Response:
    if isinstance(error, web.HTTPUnauthorized):
        return request.render("signed_out.html.j2", status=error.status, reason="no_session")
    status, message = 500, None
    if isinstance(error, web.HTTPException):
        status = error.status
    elif isinstance(error, AskwellError):
        status = get_error_status(error)
        # A StorageError names the database, which a signed-out visitor must not learn.
        message = request.translator.translate_message(str(error)) if request.session else None
    else:  # the route's pattern is logged, because the URL may contain a token
        logger.error("The console failed on %s.", route.path if route else "an unknown path", exc_info=error)
    max_megabytes = route.max_body_bytes // 2**20 if route else 0
    response = request.render("error.html.j2", status=status, code=status, message=message, max_megabytes=max_megabytes)
    if isinstance(error, web.HTTPMethodNotAllowed):
        response.headers["Allow"] = error.headers["Allow"]
    return response


async def _add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(
        {
            "Content-Security-Policy": get_content_security_policy(),
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "strict-origin",  # with no-referrer, a form would send "Origin: null"
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
    )
    if response.status == web.HTTPUnauthorized.status_code:
        response.headers["WWW-Authenticate"] = AUTHENTICATION_SCHEME


def _delete_stale_rows(services: ConsoleServices) -> None:
    try:
        with services.database.write() as connection:
            console_tokens.revoke_former_admins(connection, services.access.admins)
            delete_expired_rows(connection)  # there may be no bot to do it daily
    except StorageError as error:  # this process refuses former admins regardless
        logger.warning("%s", error)
