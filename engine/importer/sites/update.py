"""Importing and syncing one site: crawl it, decide what may be removed, and save the entries and the sync state."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import aiohttp
from yarl import URL

from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.errors import ConflictError
from askwell.engine.importer.sites import repository
from askwell.engine.importer.sites.crawler import Crawl, Outcome, Visit, crawl_site
from askwell.engine.importer.sites.fetcher import UnavailableError
from askwell.engine.importer.sites.models import PageState, Site, SiteError, SyncResult, SyncStatus, truncate_lines
from askwell.engine.knowledge.models import EntryContent
from askwell.engine.knowledge.repository import iter_entries
from askwell.engine.knowledge.snapshot import get_current_revision
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.formatting import format_count

if TYPE_CHECKING:  # a sync that finds no change never loads the importer
    from askwell.engine.importer.report import ImportReport
    from askwell.engine.importer.results import ParseResult

LOCK_NAME = "sites"
MISSING_PAGE_RETENTION = timedelta(days=90)  # a page may return while the pages that link to it stay unchanged
_MIN_MASS_REMOVAL_COUNT = 10
_MAX_REPORTED_PROBLEMS = 20
_GONE = (Outcome.MISSING, Outcome.REDIRECTED, Outcome.DUPLICATE)

type UpdateMode = Literal["import", "sync", "scheduled sync"]


@dataclass
class SiteUpdate:
    """Call `fetch`, which changes nothing, and then `apply`. Both raise `SiteError` if the site must stay as it is."""

    database: Database
    site: Site
    mode: UpdateMode
    replace: bool = False  # for an import: accept the site as it is, even if it looks broken
    overwrite: bool = False
    dry_run: bool = False
    progress: ProgressCallback = ignore_progress
    _crawl: Crawl = field(init=False)
    _pages: dict[str, ParseResult] = field(init=False, default_factory=dict)  # the changed ones

    def __post_init__(self) -> None:
        with self.database.read() as connection:
            self._revision = get_current_revision(connection).number
            self._stored_states = repository.load_page_states(connection, self.site.source)
            self._entry_counts = repository.count_entries_by_page(connection, self.site.source)
            # An undo makes the entries differ from pages that did not change. A scheduled sync leaves them so.
            is_undone = self.mode == "sync" and repository.has_undo_since(connection, self.site.revision)
        self._is_unconditional = self.mode == "import" or is_undone
        self._known_states = self._stored_states
        if self._is_unconditional:
            self._known_states = dict.fromkeys([*self._stored_states, *self._entry_counts], PageState())

    def fetch(self, open_session: Callable[[], aiohttp.ClientSession], temporary_directory: Path) -> None:
        with TemporaryDirectory(dir=temporary_directory) as spool:
            url = URL(self.site.url, encoded=True)
            self._crawl = crawl = crawl_site(url, self._known_states, open_session, Path(spool), self.progress)
            if any(visit.outcome is Outcome.CHANGED for visit in crawl.visits.values()):
                from askwell.engine.importer.sites.conversion import convert_pages

                self._pages = convert_pages(crawl, {} if self.replace else self._load_sections(), self.progress)
        crawl.resolve_redirects()
        if crawl.start.outcome is Outcome.REJECTED or not any(visit.is_page for visit in crawl.visits.values()):
            raise SiteError(f"It {crawl.start.problem}.")
        if self.mode == "import" and not any(page.records for page in self._pages.values()):
            raise SiteError("It has no text. If its pages need JavaScript, import their source files instead.")

    def apply(self, author: str, idempotency_key: str | None = None) -> SyncResult:
        with nullcontext() if self.dry_run else self.database.session_lock(LOCK_NAME):
            with self.database.read() as connection:
                is_stale = repository.load_page_states(connection, self.site.source) != self._stored_states
            if is_stale:
                raise ConflictError(f"Another import or sync changed {self.site.source} during this one.")
            problems = dict(self._iter_problems())
            gone_urls = {url for url in self._entry_counts if self._is_newly_gone(url)}
            page_count = sum(visit.is_page and not visit.state.missing_since for visit in self._crawl.visits.values())
            status = SyncStatus.PARTIAL if any(problems.values()) else SyncStatus.OK
            result = SyncResult(
                self.site.source, status, page_count, tuple(sorted(problems, key=lambda text: not problems[text]))
            )
            if self._pages or gone_urls:
                result = dataclasses.replace(
                    result, report=self._import_pages(result, gone_urls, author, idempotency_key)
                )
            if not self.dry_run:
                self._save_state(result, gone_urls)
        return result

    def _load_sections(self) -> dict[str, list[EntryContent]]:
        sections = defaultdict(list)
        with self.database.read() as connection:
            for entry in iter_entries(connection, (EntryRow.source == self.site.source) & ~EntryRow.deleted):
                sections[repository.get_page_url(entry.source_url)].append(entry.imported_content)
        return dict(sections)

    def _has_current_entries(self, url: str) -> bool:
        """False for a page whose removal was already applied, although an undo or an edit kept some entries."""
        return url in self._entry_counts and url in self._known_states and not self._known_states[url].missing_since

    def _is_newly_gone(self, url: str) -> bool:
        visit = self._crawl.visits.get(url)
        is_gone = visit is None or visit.outcome in _GONE or (self.replace and visit.outcome is Outcome.REJECTED)
        return is_gone and self._has_current_entries(url)

    def _iter_problems(self) -> Iterator[tuple[str, bool]]:
        """Yield each problem, and whether it makes the crawl partial.

        A URL without entries does so only the first time that it is unavailable, or one broken link would block
        removals forever.
        """
        for url, error in self._crawl.discovery_errors.items():
            text = f"{url} {error}."
            yield text, isinstance(error, UnavailableError) and text not in self.site.problems
        for url, visit in self._crawl.visits.items():
            text = f"{url} {visit.problem}."
            if visit.outcome is Outcome.UNAVAILABLE:
                yield text, self._has_current_entries(url) or text not in self.site.problems
            elif visit.outcome is Outcome.REJECTED:
                yield text, self._has_current_entries(url) and not self.replace
            elif visit.outcome is Outcome.MISSING and self.mode == "import":
                yield text, False

    def _import_pages(
        self, result: SyncResult, gone_urls: set[str], author: str, idempotency_key: str | None
    ) -> ImportReport:
        from askwell.engine.importer.importer import import_pages
        from askwell.engine.importer.sites.conversion import merge_pages

        is_import = self.mode == "import"
        merged = merge_pages(self.site.url, self._pages)
        merged.layouts = [f"{format_count(len(self._pages), 'page')} read"]
        if is_import:
            limit = _MAX_REPORTED_PROBLEMS
            merged.layouts += [f"Not read: {line}" for line in truncate_lines(result.problems, limit)]
        run_import = partial(
            import_pages,
            self.database,
            [merged],
            source=self.site.source,
            author=author,
            overwrite=self.overwrite,
            retained_urls=self._entry_counts.keys() - self._pages.keys() - gone_urls,
        )
        if not is_import:
            self._reject_mass_removal(run_import(replace=True, dry_run=True).removed_count, len(gone_urls))
        replace = self.replace if is_import else result.status is SyncStatus.OK
        report = run_import(replace=replace, dry_run=self.dry_run, idempotency_key=idempotency_key)
        return dataclasses.replace(report, warnings=(*result.problems, *report.warnings))

    def _reject_mass_removal(self, removed_count: int, gone_page_count: int) -> None:
        entry_count = sum(self._entry_counts.values())
        is_large = removed_count >= _MIN_MASS_REMOVAL_COUNT or 2 * gone_page_count > len(self._entry_counts)
        if is_large and 2 * removed_count > entry_count:
            raise SiteError(
                f"{removed_count:,} of its {entry_count:,} entries are no longer on the site, which looks like an "
                "outage. If it is intended, run `askwell import --replace` with the site's URL."
            )

    def _save_state(self, result: SyncResult, gone_urls: set[str]) -> None:
        now = get_utc_now()
        states = {}
        for url, visit in self._crawl.visits.items():
            # A removal that was not applied must be planned again, so the next request is unconditional.
            is_postponed = result.report and result.report.missing and (url in self._pages or url in gone_urls)
            state = PageState() if is_postponed else self._get_next_state(visit, url in gone_urls)
            if visit.is_page or now - (state.missing_since or now) < MISSING_PAGE_RETENTION:
                states[url] = state
        site = self.site._replace(
            status=result.status,
            last_attempt_at=now,
            last_success_at=now if result.status is SyncStatus.OK else self.site.last_success_at,
            page_count=result.page_count,
            problems=list(result.problems),
            import_change_id=self.site.import_change_id or (result.change_id if self.mode == "import" else None),
            revision=self._revision if self._is_unconditional else self.site.revision,
        )
        with self.database.write() as connection:
            repository.save_site(connection, site)
            repository.save_page_states(connection, site.source, states)

    def _get_next_state(self, visit: Visit, is_gone: bool) -> PageState:
        known_state = self._known_states.get(visit.url, PageState())
        if visit.is_page:
            return visit.state
        if self._has_current_entries(visit.url) and not is_gone:
            return known_state
        # The validators of a file that cannot be converted save downloading it again.
        is_unreadable_file = visit.outcome is Outcome.REJECTED and not visit.is_html
        state = visit.state if is_unreadable_file else PageState()
        return state._replace(missing_since=known_state.missing_since or get_utc_now())
