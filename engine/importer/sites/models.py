"""The data types and errors of crawling and syncing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from askwell.engine.errors import InputFileError
from askwell.engine.text.formatting import format_count

if TYPE_CHECKING:
    from askwell.engine.importer.report import ImportReport


class SiteError(InputFileError):
    """A site cannot be read at all. The knowledge is unchanged."""


class SyncStatus(StrEnum):
    OK = "ok"
    PARTIAL = "partial"  # some pages were not read: additions and updates were applied, removals were not
    FAILED = "failed"  # nothing was applied
    RUNNING = "running"  # a scheduled sync is in progress, or its process was stopped
    SKIPPED = "skipped"  # its import is undone, or another process synced it meanwhile


class Site(NamedTuple):
    source: str
    url: str
    is_restricted: bool
    import_change_id: int | None
    revision: int
    status: SyncStatus
    last_attempt_at: datetime  # UTC
    last_success_at: datetime | None
    page_count: int
    problems: list[str]  # of the last attempt

    def format_lines(self) -> list[str]:
        parts = [
            self.url if self.url != self.source else "",
            format_count(self.page_count, "page"),
            f"last sync {self.last_attempt_at:%Y-%m-%d %H:%M} UTC: {self.status}",
        ]
        if self.status is not SyncStatus.OK and self.last_success_at:
            parts.append(f"last complete sync {self.last_success_at:%Y-%m-%d %H:%M} UTC")
        return [", ".join(filter(None, parts)), *truncate_lines(self.problems, 3)]


class PageState(NamedTuple):
    """See `SitePageRow`. With the defaults, the next request is unconditional."""

    etag: str | None = None
    last_modified: str | None = None
    content_hash: str | None = None
    text_hash: str | None = None
    missing_since: datetime | None = None


@dataclass(frozen=True)
class SyncResult:
    source: str
    status: SyncStatus
    page_count: int = 0
    problems: tuple[str, ...] = ()
    report: ImportReport | None = field(default=None, repr=False)  # None if no page changed

    @property
    def change_id(self) -> int | None:
        return self.report.change_id if self.report else None

    @property
    def needs_attention(self) -> bool:
        return self.status in (SyncStatus.PARTIAL, SyncStatus.FAILED)

    def format_lines(self, limit: int | None = 5) -> list[str]:
        pages = format_count(self.page_count, "page")
        outcome = {
            SyncStatus.OK: f"{pages} checked{'' if self.report else ', none changed'}.",
            SyncStatus.PARTIAL: f"{pages} checked, but the crawl was partial, so nothing was removed.",
            SyncStatus.FAILED: "the sync failed, and nothing was changed.",
            SyncStatus.SKIPPED: "skipped.",
        }[self.status]
        lines = [f"{self.source}: {outcome}", *(f"  {line}" for line in truncate_lines(self.problems, limit))]
        if self.status is SyncStatus.PARTIAL:
            lines.append("  If those pages are gone for good, run `askwell import --replace` with the site's URL.")
        return lines + (self.report.format_lines(limit) if self.report else [])


def truncate_lines(lines: Sequence[str], limit: int | None) -> Iterator[str]:
    yield from lines[:limit]
    if limit is not None and len(lines) > limit:
        yield f"and {len(lines) - limit:,} more"
