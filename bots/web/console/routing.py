"""How a page module declares its routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from aiohttp import web

from askwell.bots.web.console.request import ConsoleRequest

DEFAULT_MAX_BODY_BYTES = 4 * 1024 * 1024

# A plain function runs in a worker thread. A coroutine runs on the bot's event loop, and must not block.
type Handler = Callable[[ConsoleRequest], web.StreamResponse | Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class Route:
    page: str
    method: str
    path: str  # relative to /console
    handler: Handler
    max_body_bytes: int
    requires_session: bool


@dataclass
class RouteTable:
    """`page` names the navigation item and the translation catalog."""

    page: str
    routes: list[Route] = field(default_factory=list)

    def get[H: Handler](self, path: str, *, requires_session: bool = True) -> Callable[[H], H]:
        return self._add_route("GET", path, DEFAULT_MAX_BODY_BYTES, requires_session)

    def post[H: Handler](
        self, path: str, *, max_body_bytes: int = DEFAULT_MAX_BODY_BYTES, requires_session: bool = True
    ) -> Callable[[H], H]:
        return self._add_route("POST", path, max_body_bytes, requires_session)

    def _add_route[H: Handler](
        self, method: str, path: str, max_body_bytes: int, requires_session: bool
    ) -> Callable[[H], H]:
        def register_handler(handler: H) -> H:
            self.routes.append(Route(self.page, method, path, handler, max_body_bytes, requires_session))
            return handler

        return register_handler
