"""Visiting every URL of a site. Bodies are spooled to disk, so that a refusal costs no conversion."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from time import monotonic

import aiohttp
from xxhash import xxh3_128_hexdigest
from yarl import URL

from askwell.engine.importer.sites.error_pages import detect_error_page
from askwell.engine.importer.sites.fetcher import (
    MAX_REDIRECTS,
    USER_AGENT,
    Fetcher,
    PageError,
    Response,
    UnavailableError,
    describe_status,
)
from askwell.engine.importer.sites.html_scan import scan_html
from askwell.engine.importer.sites.models import PageState, SiteError
from askwell.engine.importer.sites.sitemaps import list_sitemap_urls
from askwell.engine.importer.sites.urls import (
    Scope,
    get_page_key,
    has_repeated_segments,
    is_content_url,
    resolve_link,
)
from askwell.engine.progress import ProgressCallback

MAX_URLS = 5000
MAX_LINK_DEPTH = 1000
MAX_MINUTES = 30
CONCURRENT_REQUESTS = 4
_PROGRESS_INTERVAL_SECONDS = 0.2
_LIMIT_ADVICE = "Import a narrower path or, if its links form a loop, disallow them in robots.txt."

type SessionFactory = Callable[[], aiohttp.ClientSession]


class Outcome(Enum):
    CHANGED = auto()  # or new
    UNCHANGED = auto()
    REDIRECTED = auto()
    MISSING = auto()  # 404 or 410
    DUPLICATE = auto()
    REJECTED = auto()  # the response is not usable content
    UNAVAILABLE = auto()


@dataclass
class Visit:
    url: str
    outcome: Outcome
    problem: str = ""  # a predicate that follows the URL
    state: PageState = field(default_factory=PageState)
    target: URL | None = None  # of a redirect
    body_path: Path | None = None
    content_type: str = ""
    is_html: bool = False
    links: list[URL] = field(default_factory=list)  # cleared once they are queued

    @property
    def is_page(self) -> bool:
        return self.outcome in (Outcome.CHANGED, Outcome.UNCHANGED)

    def reject(self, problem: str) -> None:
        self.outcome, self.problem = Outcome.REJECTED, problem


@dataclass
class Crawl:
    scope: Scope
    start: Visit  # after redirects
    visits: dict[str, Visit]
    deadline: float
    discovery_errors: dict[str, PageError]  # by URL: sitemaps that were not read, and link loops

    def resolve_redirects(self) -> None:
        """Give each redirect the outcome of its final URL, unless that is a page."""
        for visit in self.visits.values():
            if visit.target:
                self._resolve_redirect(visit)

    def _resolve_redirect(self, visit: Visit) -> None:
        """A page moved only if its redirects end at another page. Ending at the start page is a soft 404."""
        final = visit
        for _ in range(MAX_REDIRECTS):
            if final.target is None:
                break
            if str(final.target) not in self.visits:
                visit.reject(f"redirects outside the site, to {final.target.with_query(None)}")
                return
            final = self.visits[str(final.target)]
        if final.target:
            visit.reject(f"redirects in a loop, or more than {MAX_REDIRECTS} times")
        elif not final.is_page:
            visit.outcome = final.outcome
            visit.problem = f"redirects to {URL(final.url).raw_path}, which {final.problem}"
        elif final is self.start and Scope.from_url(URL(visit.url)) != self.scope:
            visit.reject("redirects to the start page")


def crawl_site(
    url: URL,
    known_pages: Mapping[str, PageState],
    open_session: SessionFactory,
    spool: Path,
    progress: ProgressCallback,
) -> Crawl:
    """Visit `url`, `known_pages`, the sitemaps' URLs and all links under `url`. Raising from `progress` cancels it."""

    async def run_crawler() -> Crawl:
        async with open_session() as session:
            return await _Crawler(url, known_pages, session, spool).run(progress)

    def run_event_loop() -> Crawl:
        return asyncio.run(run_crawler(), loop_factory=asyncio.new_event_loop)  # keeps the thread's current loop

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1, "askwell-crawler") as executor:
            return executor.submit(run_event_loop).result()
    return run_event_loop()


def check_deadline(deadline: float) -> None:
    if monotonic() > deadline:
        raise SiteError(f"Reading it takes more than {MAX_MINUTES} minutes. Import a narrower path.")


class _Crawler:
    def __init__(
        self, url: URL, known_pages: Mapping[str, PageState], session: aiohttp.ClientSession, spool: Path
    ) -> None:
        self._url = url
        self._scope = Scope.from_url(url)
        self._known_pages = known_pages
        self._fetcher = Fetcher(session, self._scope)
        self._spool = spool
        self._deadline = monotonic() + MAX_MINUTES * 60
        self._visits: dict[str, Visit] = {}
        self._discovery_errors: dict[str, PageError] = {}
        self._pending: deque[tuple[URL, int]] = deque()  # with the link depth
        self._queued_urls: set[str] = set()
        self._queued_keys: set[str] = set()
        self._text_hashes: set[str] = set()

    async def run(self, progress: ProgressCallback) -> Crawl:
        progress("Fetching", 0, 1)
        task = asyncio.create_task(self._crawl())
        try:
            while not task.done():
                await asyncio.wait([task], timeout=_PROGRESS_INTERVAL_SECONDS)
                check_deadline(self._deadline)
                progress("Fetching", len(self._visits) or 1, len(self._queued_urls) or 1)
            return Crawl(self._scope, task.result(), self._visits, self._deadline, self._discovery_errors)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _crawl(self) -> Visit:
        await self._fetcher.load_robots()
        start = await self._visit_start_url()
        if start.is_page and not start.is_html:  # a single file
            return start
        for url in filter(self._scope.contains, (URL(text, encoded=True) for text in self._known_pages)):
            self._enqueue(url, 0)
        sitemap_urls, self._discovery_errors = await list_sitemap_urls(self._fetcher, self._scope)
        self._enqueue_links(sitemap_urls, 0)
        self._enqueue_links(start.links, 1)
        await self._visit_pending_urls()
        return start

    async def _visit_start_url(self) -> Visit:
        url = self._url
        for _ in range(MAX_REDIRECTS + 1):
            self._queued_urls.add(str(url))
            self._queued_keys.add(get_page_key(url))
            visit = self._visits[str(url)] = await self._visit(url)
            if visit.target is None:
                break
            url = visit.target
        else:
            raise SiteError(f"It redirects in a loop, or more than {MAX_REDIRECTS} times.")
        if not (visit.is_page or visit.outcome is Outcome.MISSING):  # a directory without an index may have a sitemap
            is_redirected = url != self._url and self._scope.has_origin(url)
            raise SiteError(f"It {f'redirects to {url.raw_path}, which ' * is_redirected}{visit.problem}.")
        if not self._scope.contains(url) and (visit.is_html or not visit.is_page):
            raise SiteError(
                f"It redirects to {url.with_query(None)}, outside its path. If the site moved, import that."
            )
        return visit

    async def _visit_pending_urls(self) -> None:
        tasks: dict[asyncio.Task[Visit], int] = {}
        try:
            while self._pending or tasks:
                check_deadline(self._deadline - len(self._pending) * self._fetcher.crawl_delay)
                while self._pending and len(tasks) < CONCURRENT_REQUESTS:
                    url, depth = self._pending.popleft()
                    tasks[asyncio.create_task(self._visit(url))] = depth
                # Results are taken in request order, so that entry ids do not depend on timing.
                task = next(iter(tasks))
                visit = await task
                depth = tasks.pop(task)
                self._visits[visit.url] = visit
                if visit.target and self._scope.contains(visit.target):
                    self._enqueue(visit.target, depth + 1)
                self._enqueue_links(visit.links, depth + 1)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _enqueue_links(self, urls: list[URL], depth: int) -> None:
        for url in urls:
            if get_page_key(url) in self._queued_keys or not is_content_url(url):
                continue
            if depth and has_repeated_segments(url):
                if len(self._discovery_errors) < MAX_URLS:
                    self._discovery_errors[str(url)] = PageError("looks like a link loop, and was not followed")
            elif self._fetcher.robots.can_fetch(str(url), USER_AGENT):
                self._enqueue(url, depth)
        urls.clear()

    def _enqueue(self, url: URL, depth: int) -> None:
        if str(url) in self._queued_urls:
            return
        self._queued_urls.add(str(url))
        self._queued_keys.add(get_page_key(url))
        self._pending.append((url, depth))
        if len(self._queued_urls) > MAX_URLS:
            raise SiteError(f"It has more than {MAX_URLS:,} pages. {_LIMIT_ADVICE}")
        if depth > MAX_LINK_DEPTH:
            raise SiteError(f"It has a chain of more than {MAX_LINK_DEPTH:,} links, ending at {url}. {_LIMIT_ADVICE}")

    async def _visit(self, url: URL) -> Visit:
        known_state = self._known_pages.get(str(url), PageState())
        try:
            response = await self._fetcher.fetch(url, known_state)
        except PageError as error:
            outcome = Outcome.UNAVAILABLE if isinstance(error, UnavailableError) else Outcome.REJECTED
            return Visit(str(url), outcome, str(error))
        if target := response.redirect_url:
            return Visit(str(url), Outcome.REDIRECTED, target=target)
        if response.status == 304 and known_state.content_hash:
            return Visit(str(url), Outcome.UNCHANGED, state=known_state, is_html=bool(known_state.text_hash))
        if response.status != 200:
            outcome = Outcome.MISSING if response.status in (404, 410) else Outcome.REJECTED
            return Visit(str(url), outcome, describe_status(response.status))
        return self._inspect_response(response, known_state)

    def _inspect_response(self, response: Response, known_state: PageState) -> Visit:
        url, content_hash = response.url, xxh3_128_hexdigest(response.body)
        state = PageState(*response.get_validators(), content_hash)
        if content_hash == known_state.content_hash:
            state = state._replace(text_hash=known_state.text_hash, missing_since=known_state.missing_since)
            return Visit(str(url), Outcome.UNCHANGED, state=state, is_html=bool(state.text_hash))
        visit = Visit(
            str(url), Outcome.CHANGED, "", state, content_type=response.content_type, is_html=response.is_html
        )
        if response.is_html:
            scan = scan_html(response.body, response.content_type)
            base_url = resolve_link(url, scan.base_link) or url
            if scan.refresh_link and (target := resolve_link(base_url, scan.refresh_link)) not in (None, url):
                return Visit(str(url), Outcome.REDIRECTED, target=target)
            if problem := detect_error_page(scan):
                return Visit(str(url), Outcome.REJECTED, problem)
            visit.state = state._replace(text_hash=scan.text_hash)
            if scan.text_hash not in self._text_hashes:  # a copy's relative links would lead to more copies
                self._text_hashes.add(scan.text_hash)
                links = (resolve_link(base_url, link) for link in scan.links[: 4 * MAX_URLS])
                visit.links = [link for link in links if link and self._scope.contains(link)]
        visit.body_path = self._spool / content_hash
        visit.body_path.write_bytes(response.body)
        return visit
