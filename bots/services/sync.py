"""Importing URL sources, and syncing them on request or on a schedule."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Unpack

from yarl import URL

from askwell.bots.http_client import open_public_session, open_session
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import ConflictError, NotFoundError, ValidationError
from askwell.engine.importer.sites import repository
from askwell.engine.importer.sites.models import Site, SiteError, SyncResult, SyncStatus
from askwell.engine.importer.sites.update import LOCK_NAME, SiteUpdate, UpdateMode
from askwell.engine.importer.sites.urls import is_same_site, is_url, parse_site_url
from askwell.engine.knowledge.models import MANUAL_SOURCE, clean_text
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.formatting import format_excerpt

if TYPE_CHECKING:
    from askwell.bots.services.admin import AdminService, ImportOptions
    from askwell.engine.importer.report import ImportReport

SCHEDULED_AUTHOR = "sync"


@dataclass(frozen=True)
class SyncService:
    admin: AdminService

    def import_urls(
        self, urls: Sequence[object], paths: Sequence[str], **options: Unpack[ImportOptions]
    ) -> ImportReport:
        """Each site is one change, and `paths` are another. Nothing is saved unless all of them can be read."""
        from askwell.engine.importer.sites.reports import merge_reports

        if options.get("source") and len(urls) + len(paths) > 1:
            raise ValidationError("A URL cannot share its source with another URL or a file. Import it separately.")
        if not paths and (options.get("base_url") or options.get("file_format")):
            raise ValidationError("--base-url and --format apply to files, not to a URL.")
        sites: list[Site] = []
        for url in map(parse_site_url, urls):
            if not any(is_same_site(url, URL(site.url)) for site in sites):
                sites.append(self._build_site(url, options.get("source")))
        updates = [self._fetch_for_import(site, options) for site in sites]
        reports = [self.admin.import_files(paths, **options)] if paths else []
        for update in updates:
            idempotency_key = None if any(report.change_id for report in reports) else self.admin.idempotency_key
            reports += filter(None, [update.apply(self.admin.author, idempotency_key).report])
        return merge_reports(reports)

    def sync_sites(self, sources: Sequence[str], *, dry_run: bool, progress: ProgressCallback) -> list[SyncResult]:
        sites = [self._require_site(source) for source in dict.fromkeys(sources)] or self.admin.list_sites()
        return [self._sync_site(site, "sync", self.admin.author, progress, dry_run=dry_run) for site in sites]

    def sync_due_site(self, interval: timedelta, progress: ProgressCallback = ignore_progress) -> SyncResult | None:
        """Sync a site whose last attempt is older than `interval`, unless another replica claims it first."""
        with self.admin.database.read() as connection:
            source = repository.find_due_source(connection, interval)
        if source is None:
            return None
        with self.admin.database.write() as connection:
            site = repository.get_site(connection, source)
            if site is None or not repository.claim_source(connection, source, interval):
                return None
        return self._sync_site(site, "scheduled sync", SCHEDULED_AUTHOR, progress)

    def stop_syncing(self, source: str) -> None:
        site = self._require_site(source)
        with self.admin.database.session_lock(LOCK_NAME), self.admin.database.write() as connection:
            repository.delete_site(connection, site.source)

    def _build_site(self, url: URL, source: str | None) -> Site:
        source = clean_text(source or "")
        known_site = self._find_site(source or str(url))
        source = source or (known_site.source if known_site else str(url))
        site = Site(source, str(url), not self.admin.is_operator, None, 0, SyncStatus.OK, get_utc_now(), None, 0, [])
        with self.admin.database.read() as connection:
            if source == MANUAL_SOURCE or repository.has_file_entries(connection, source):
                raise ConflictError(
                    f"The source {format_excerpt(source)} has entries that a sync would remove. Use another --source."
                )
            if known_site and known_site.source == source and not repository.is_import_undone(connection, known_site):
                return known_site._replace(url=site.url, is_restricted=site.is_restricted)
        return site

    def _fetch_for_import(self, site: Site, options: ImportOptions) -> SiteUpdate:
        update = SiteUpdate(
            self.admin.database,
            site,
            "import",
            replace=options.get("replace", False),
            overwrite=options.get("overwrite", False),
            dry_run=options.get("dry_run", False),
            progress=options.get("progress", ignore_progress),
        )
        try:
            self._fetch(update)
        except SiteError as error:
            raise SiteError(f"Cannot import {site.url}. {error}") from None
        return update

    def _fetch(self, update: SiteUpdate) -> None:
        is_restricted = update.site.is_restricted and not self.admin.allow_private_urls
        update.fetch(open_public_session if is_restricted else open_session, self.admin.temporary_directory)

    def _sync_site(
        self, site: Site, mode: UpdateMode, author: str, progress: ProgressCallback, *, dry_run: bool = False
    ) -> SyncResult:
        database = self.admin.database
        with database.read() as connection:
            is_undone = repository.is_import_undone(connection, site)
        if is_undone:
            result = SyncResult(site.source, SyncStatus.SKIPPED, 0, ("Its import was undone. Import it to resume.",))
        else:
            update = SiteUpdate(database, site, mode, dry_run=dry_run, progress=progress)
            try:
                self._fetch(update)
                return update.apply(author)
            except ConflictError as error:  # the other process recorded its own result
                return SyncResult(site.source, SyncStatus.SKIPPED, site.page_count, (str(error),))
            except SiteError as error:
                result = SyncResult(site.source, SyncStatus.FAILED, site.page_count, (str(error),))
        if not dry_run:
            with database.write() as connection:
                repository.record_attempt(connection, result)
        return result

    def _find_site(self, name: str) -> Site | None:
        """`name` is a source, or any spelling of a site's URL."""
        sites = self.admin.list_sites()
        matches = [site for site in sites if site.source == name]
        if not matches and is_url(name):
            matches = [site for site in sites if is_same_site(parse_site_url(name), URL(site.url))]
        return next(iter(matches), None)

    def _require_site(self, name: str) -> Site:
        if (site := self._find_site(name)) is None:
            raise NotFoundError(f"{format_excerpt(name)} is not a URL source. See `askwell list --sources`.")
        return site
