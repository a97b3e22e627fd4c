"""Exchanging a sign-in link for a session, and signing out."""

from dataclasses import replace

from aiohttp import web

from askwell.bots.storage import console_tokens
from askwell.bots.web.console.localization import COMMON_CATALOG
from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import SESSION_COOKIE

_LANDING_PATH = "/review"
_MAX_SIGN_IN_BYTES = 1024
routes = RouteTable(COMMON_CATALOG)


@routes.get("")
@routes.get("/")
def show_landing_page(request: ConsoleRequest) -> web.Response:
    return request.redirect(_LANDING_PATH)


@routes.get("/sign-in", requires_session=False)
def show_confirmation(request: ConsoleRequest) -> web.Response:
    """This does not consume the token, because link previews and mail scanners send GET requests."""
    token = request.get_query("token")
    if _find_link_user(request, token) is None:
        return _render_invalid_link(request)
    return request.render("sign_in.html.j2", token=token)


@routes.post("/sign-in", max_body_bytes=_MAX_SIGN_IN_BYTES, requires_session=False)
def sign_in(request: ConsoleRequest) -> web.Response:
    token = request.get_field("token")
    if _find_link_user(request, token) is None:  # an invalid token must not cost the write lock
        return _render_invalid_link(request)
    with request.services.database.write() as connection:
        user_id = console_tokens.consume_token(connection, "link", token, request.services.access.admins)
        session_token = user_id and console_tokens.create_token(connection, "session", user_id)
    if not session_token:
        return _render_invalid_link(request)
    response, max_age = request.redirect(_LANDING_PATH), console_tokens.TOKEN_TTL["session"].total_seconds()
    request.set_cookie(response, SESSION_COOKIE, session_token, max_age=int(max_age))
    return response


@routes.post("/sign-out")
def sign_out(request: ConsoleRequest) -> web.Response:
    with request.services.database.write() as connection:
        token = request.http.cookies[SESSION_COOKIE]
        console_tokens.consume_token(connection, "session", token, request.services.access.admins)
    response = replace(request, session=None).render("signed_out.html.j2", reason="signed_out")
    request.set_cookie(response, SESSION_COOKIE, "", max_age=0)
    return response


def _find_link_user(request: ConsoleRequest, token: str) -> str | None:
    with request.services.database.open_connection() as connection:
        return console_tokens.find_token_user(connection, "link", token, request.services.access.admins)


def _render_invalid_link(request: ConsoleRequest) -> web.Response:
    return request.render("signed_out.html.j2", status=401, reason="invalid_link")
