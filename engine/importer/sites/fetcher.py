"""HTTP requests to one origin, within robots.txt, Retry-After and the size limits."""

import asyncio
import os
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from time import monotonic
from typing import NamedTuple

import aiohttp
from protego import Protego
from yarl import URL

from askwell.engine.importer.sites.client_errors import ReportableClientError
from askwell.engine.importer.sites.models import PageState, SiteError
from askwell.engine.importer.sites.urls import Scope, resolve_link

USER_AGENT = "Askwell"
MAX_HTML_MEGABYTES = 10
MAX_FILE_MEGABYTES = 50
MAX_TOTAL_MEGABYTES = 1000
MAX_REDIRECTS = 10
MAX_RETRY_AFTER_SECONDS = 120
MAX_ATTEMPTS = 3
MAX_CONSECUTIVE_FAILURES = 20
RETRY_DELAY_SECONDS = 0.5
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)
HTML_TYPES = ("text/html", "application/xhtml+xml")
_MAX_ROBOTS_LENGTH = 512_000  # RFC 9309 lets a crawler ignore the rest
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_UNCONDITIONAL = PageState()


class PageError(Exception):
    """One URL cannot be read. The message is a predicate that follows the URL."""


class UnavailableError(PageError):
    """A network error, a timeout or a server error, which a later attempt may not have."""


class TooLargeError(PageError):
    pass


class Response(NamedTuple):
    url: URL
    status: int
    headers: Mapping[str, str]
    body: bytes  # empty unless `status` is 200

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "")

    @property
    def is_html(self) -> bool:
        return self.content_type.lower().startswith(HTML_TYPES)

    @property
    def redirect_url(self) -> URL | None:
        location = self.headers.get("Location") if self.status in _REDIRECT_STATUSES else None
        return resolve_link(self.url, location) if location else None

    def get_validators(self) -> tuple[str | None, str | None]:
        """Return ETag and Last-Modified. A date in the current second would hide a second change in that second."""
        etag, last_modified = self.headers.get("ETag", ""), self.headers.get("Last-Modified", "")
        modified_at, sent_at = _parse_date(last_modified), _parse_date(self.headers.get("Date", ""))
        is_strong = modified_at and (sent_at or datetime.now(UTC)) - modified_at >= timedelta(seconds=1)
        return _validate_header(etag), _validate_header(last_modified) if is_strong else None


class Fetcher:
    def __init__(self, session: aiohttp.ClientSession, scope: Scope) -> None:
        self.robots = Protego.parse("")
        self.crawl_delay = 0.0
        self._session = session
        self._scope = scope
        self._next_request_time = 0.0
        self._byte_count = 0
        self._consecutive_failure_count = 0

    async def load_robots(self) -> None:
        """As in RFC 9309, a missing file allows everything, and an unavailable one allows nothing."""
        try:
            response = await self.fetch_with_redirects(self._scope.origin / "robots.txt")
        except UnavailableError as error:
            raise SiteError(f"Its robots.txt {error}.") from None
        except PageError:
            return
        self.robots = Protego.parse(response.body[:_MAX_ROBOTS_LENGTH].decode("utf-8-sig", "replace"))
        self.crawl_delay = self.robots.crawl_delay(USER_AGENT) or 0.0

    async def fetch_with_redirects(self, url: URL) -> Response:
        for _ in range(MAX_REDIRECTS + 1):
            response = await self.fetch(url)
            if response.redirect_url is None:
                return response
            url = response.redirect_url
        raise PageError(f"redirects in a loop, or more than {MAX_REDIRECTS} times")

    async def fetch(self, url: URL, state: PageState = _UNCONDITIONAL) -> Response:
        """Request `url` with the validators of `state`. A redirect is returned, not followed."""
        if not self._scope.has_origin(url):
            raise PageError(f"redirects to another origin, {url.with_query(None)}")
        if not self.robots.can_fetch(str(url), USER_AGENT):
            raise PageError("is disallowed by robots.txt")
        headers = {"User-Agent": USER_AGENT, "If-None-Match": state.etag, "If-Modified-Since": state.last_modified}
        try:
            response = await self._request_with_retries(url, {name: text for name, text in headers.items() if text})
        except UnavailableError as error:
            self._consecutive_failure_count += 1
            if self._consecutive_failure_count >= MAX_CONSECUTIVE_FAILURES:
                raise SiteError(f"{MAX_CONSECUTIVE_FAILURES} requests in a row failed. {url} {error}.") from None
            raise
        self._consecutive_failure_count = 0
        return response

    async def _request_with_retries(self, url: URL, headers: Mapping[str, str]) -> Response:
        for attempt in range(MAX_ATTEMPTS):
            if attempt:
                await asyncio.sleep(RETRY_DELAY_SECONDS * attempt)
            while (delay := self._next_request_time - monotonic()) > 0:
                await asyncio.sleep(delay)
            self._next_request_time = monotonic() + self.crawl_delay
            try:
                response = await self._request(url, headers)
            except TimeoutError:
                raise UnavailableError("timed out") from None
            except (aiohttp.ClientError, UnicodeError) as error:  # an invalid host name raises UnicodeError
                problem = f"cannot be reached: {_describe_error(error)}"
                continue
            if response.status < 500 and response.status not in (408, 429):
                return response
            problem = describe_status(response.status)
            self._apply_retry_after(response.headers.get("Retry-After", ""))
        raise UnavailableError(problem)

    async def _request(self, url: URL, headers: Mapping[str, str]) -> Response:
        async with self._session.get(url, headers=headers, allow_redirects=False, timeout=REQUEST_TIMEOUT) as response:
            body = await self._read_body(response) if response.status == 200 else b""
            return Response(url, response.status, response.headers, body)

    async def _read_body(self, response: aiohttp.ClientResponse) -> bytes:
        """The limits apply to the decompressed size."""
        max_megabytes = MAX_HTML_MEGABYTES if response.content_type in HTML_TYPES else MAX_FILE_MEGABYTES
        body = bytearray()
        async for chunk in response.content.iter_chunked(65536):
            body += chunk
            self._byte_count += len(chunk)
            if max(len(body), response.content_length or 0) > max_megabytes * 1_000_000:
                raise TooLargeError(f"is larger than {max_megabytes} MB")
            if self._byte_count > MAX_TOTAL_MEGABYTES * 1_000_000:
                raise SiteError(f"It is larger than {MAX_TOTAL_MEGABYTES:,} MB. Import a narrower path.")
        return bytes(body)

    def _apply_retry_after(self, value: str) -> None:
        """Delay every request, not only the one that was refused."""
        retry_at = _parse_date(value)
        seconds = (retry_at - datetime.now(UTC)).total_seconds() if retry_at else float(value.isdecimal() and value)
        if seconds > MAX_RETRY_AFTER_SECONDS:
            raise SiteError(f"Its Retry-After header asks for {seconds:,.0f} seconds. Try again after that.")
        self._next_request_time = max(self._next_request_time, monotonic() + seconds)


def describe_status(status: int) -> str:
    return f"returned HTTP {status}" + (f" {HTTPStatus(status).phrase}" if status in HTTPStatus else "")


def _describe_error(error: Exception) -> str:
    if isinstance(error, ReportableClientError):
        return str(error)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"its TLS certificate is invalid ({getattr(error.certificate_error, 'verify_message', 'unknown cause')})"
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ConnectionError) and cause.errno:
        return os.strerror(cause.errno)
    return getattr(cause, "strerror", None) or type(error).__name__


def _parse_date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value)
    except ValueError, OverflowError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _validate_header(value: str) -> str | None:
    return value if 0 < len(value) <= 500 and value.isascii() and value.isprintable() else None
