"""Outgoing HTTP to a platform or a site, directly or through the proxy that the environment names."""

import asyncio
import math
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import aiohttp_socks
from aiohttp.abc import ResolveResult
from aiohttp.connector import Connection
from yarl import URL

from askwell.bots.adapter import FILE_TOO_LARGE_MESSAGE, MAX_FILE_BYTES
from askwell.bots.addresses import is_public_address
from askwell.bots.errors import PermanentError
from askwell.engine.importer.sites.client_errors import ReportableClientError
from askwell.engine.importer.sites.models import SiteError

# Longer than a Telegram long poll. There is no limit on the total, since an upload may take minutes.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=40)
_SOCKS_SCHEMES = ("socks5", "socks5h")
_SOCKS_DEFAULT_PORT = 1080
_PROXY_ERROR_STATUSES = (403, 407, 502, 503, 504)


class ProxyError(ReportableClientError):
    """Its message never contains a request URL or a proxy password."""


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=_RoutingConnector(), timeout=_TIMEOUT, middlewares=[_check_proxy_response])


def open_public_session() -> aiohttp.ClientSession:
    """A request to a host that has any non-public address raises `SiteError` before it connects."""
    return aiohttp.ClientSession(connector=_PublicConnector(), timeout=_TIMEOUT, middlewares=[_check_proxy_response])


def open_loop_session(ssl_context: ssl.SSLContext | None, proxy: str | None = None) -> aiohttp.ClientSession:
    """For a plugin: a session with its host's settings, which ignores the proxy variables and closes with the loop."""
    connector = aiohttp.TCPConnector(limit=0, ssl=ssl_context or True)
    session = aiohttp.ClientSession(connector=connector, proxy=proxy or None, timeout=_TIMEOUT)

    async def close_on_shutdown() -> None:
        async with session:
            await asyncio.sleep(math.inf)  # the timer keeps this task referenced until the loop cancels it

    asyncio.Task(close_on_shutdown(), loop=asyncio.get_running_loop(), eager_start=True)
    return session


def describe_error(error: Exception) -> str:
    """The message of any other error may contain the request URL, and so a token."""
    return str(error) if isinstance(error, ProxyError) else type(error).__name__


async def read_limited_body(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MAX_FILE_BYTES:
            raise PermanentError(FILE_TOO_LARGE_MESSAGE)
    return bytes(content)


def find_proxy(url: URL) -> URL | None:
    """Read the proxy variables. aiohttp would ignore ALL_PROXY, and Slack's SDK would ignore NO_PROXY too."""
    proxies = getproxies()
    scheme = "https" if url.scheme in ("https", "wss") else "http"
    key = scheme if scheme in proxies else "all"
    if key not in proxies or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    try:
        proxy = URL(proxies[key])
    except ValueError:
        proxy = URL()
    # With a path, part of an unencoded password may have been parsed as the host or the port.
    if proxy.scheme not in ("http", "https", *_SOCKS_SCHEMES) or not proxy.host or str(proxy.relative()).strip("/"):
        raise ProxyError(f"{key.upper()}_PROXY is not a valid HTTP or SOCKS5 proxy URL")
    return proxy


class _RoutingConnector(aiohttp.TCPConnector):
    """Selects the proxy for each origin: Slack's API, files and WebSocket are on different hosts."""

    def __init__(self, resolver: aiohttp.ThreadedResolver | None = None) -> None:
        # With a connection limit, a few slow chats could block the others. The queue workers limit the sends.
        super().__init__(limit=0, resolver=resolver)
        self._proxy_by_origin: dict[URL, URL | None] = {}
        self._socks_connectors: dict[URL, aiohttp_socks.ProxyConnector] = {}

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        origin = req.url.origin()
        if origin not in self._proxy_by_origin:
            self._proxy_by_origin[origin] = find_proxy(origin)
        proxy = self._proxy_by_origin[origin]
        await self._check_request(req, proxy)
        if proxy is None:
            return await super().connect(req, traces, timeout)
        with _translate_proxy_errors(proxy):
            if proxy.scheme in _SOCKS_SCHEMES:
                return await self._get_socks_connector(proxy).connect(req, traces, timeout)
            req.update_proxy(proxy, None, None)
            return await super().connect(req, traces, timeout)

    async def close(self, *, abort_ssl: bool = False) -> None:
        for connector in self._socks_connectors.values():
            await connector.close()
        await super().close(abort_ssl=abort_ssl)

    async def _check_request(self, request: aiohttp.ClientRequest, proxy: URL | None) -> None:
        pass

    def _get_socks_connector(self, proxy: URL) -> aiohttp_socks.ProxyConnector:
        if proxy not in self._socks_connectors:
            # The proxy resolves host names for both schemes: where one is needed, local DNS is often blocked too.
            self._socks_connectors[proxy] = _SocksConnector(
                proxy.host or "",
                proxy.port or _SOCKS_DEFAULT_PORT,
                username=proxy.user,
                password=proxy.password,
                rdns=True,
                limit=0,
            )
        return self._socks_connectors[proxy]


class _PublicConnector(_RoutingConnector):
    """Connects only to the addresses that it checked, so a second DNS answer cannot redirect the request."""

    def __init__(self) -> None:
        self._pinning_resolver = _PinningResolver()
        super().__init__(self._pinning_resolver)

    async def _check_request(self, request: aiohttp.ClientRequest, proxy: URL | None) -> None:
        host = request.url.raw_host or ""
        advice = "Import it from the command line, or set ASKWELL_ALLOW_PRIVATE_URLS=true."
        try:
            results = await self._pinning_resolver.resolve(host, request.url.port or 0, socket.AF_UNSPEC)
        except OSError as error:
            if proxy:
                raise SiteError(f"Only the proxy can resolve {host}, so its address is unknown. {advice}") from None
            raise aiohttp.ClientConnectorDNSError(request.connection_key, error) from None
        if not results or not all(is_public_address(result["host"]) for result in results):
            raise SiteError(f"{host} has a loopback, private or link-local address. {advice}")
        if proxy:  # it would resolve the name again. The Host header and the TLS server name keep the name.
            request.server_hostname = host
            request.url = request.url.with_host(min(results, key=lambda result: result["family"])["host"])


class _PinningResolver(aiohttp.ThreadedResolver):
    """Keeps the first answer for each host."""

    def __init__(self) -> None:
        super().__init__()
        self._results: dict[tuple[str, int], list[ResolveResult]] = {}

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if (host, port) not in self._results:
            self._results.setdefault((host, port), await super().resolve(host, port, family))
        return self._results[host, port]


class _SocksConnector(aiohttp_socks.ProxyConnector):
    """The base class ignores a request's `server_hostname`, and would verify the certificate against its URL."""

    async def _wrap_create_connection(self, *args: Any, req: aiohttp.ClientRequest, **kwargs: Any) -> Any:
        ssl_context = kwargs.pop("ssl") if req.server_hostname else None
        transport, protocol = await super()._wrap_create_connection(*args, req=req, **kwargs)
        if ssl_context:
            loop = asyncio.get_running_loop()
            tls_transport = await loop.start_tls(transport, protocol, ssl_context, server_hostname=req.server_hostname)
            if tls_transport is None:
                raise ConnectionResetError
            transport = tls_transport
            protocol.connection_made(transport)
        return transport, protocol


@contextmanager
def _translate_proxy_errors(proxy: URL) -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientHttpProxyError as error:
        raise _build_status_error(proxy, error.status) from None
    except aiohttp_socks.ProxyError as error:
        raise _build_proxy_error(proxy, f"refused the request: {error}") from None
    except aiohttp_socks.ProxyTimeoutError, TimeoutError:
        raise _build_proxy_error(proxy, "timed out") from None
    except (aiohttp_socks.ProxyConnectionError, aiohttp.ClientError, OSError, EOFError) as error:
        raise ProxyError(
            f"connecting through the proxy {proxy.origin()} failed: {_describe_root_cause(error)}"
        ) from None


async def _check_proxy_response(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """An http:// request has no tunnel, so the proxy's error arrives as the response. Platform errors are JSON."""
    response = await handler(request)
    is_error = response.status in _PROXY_ERROR_STATUSES and response.content_type != "application/json"
    if is_error and request.proxy and not request.is_ssl():
        response.close()
        raise _build_status_error(request.proxy, response.status)
    return response


def _build_status_error(proxy: URL, status: int) -> ProxyError:
    hint = ", wrong or missing username and password" if status == 407 else ""
    return _build_proxy_error(proxy, f"refused the request: HTTP {status}{hint}")


def _build_proxy_error(proxy: URL, problem: str) -> ProxyError:
    return ProxyError(f"the proxy {proxy.origin()} {problem}")


def _describe_root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
