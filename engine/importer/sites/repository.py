"""Queries on URL sources and their pages."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.knowledge import ChangeRow, EntryRow, SourceFileRow
from askwell.engine.database.tables.sites import SitePageRow, SiteRow
from askwell.engine.importer.sites.models import PageState, Site, SyncResult, SyncStatus
from askwell.engine.knowledge.repository import iter_batches

_CLAIM_TIMEOUT = timedelta(hours=1)  # longer than any sync, so the process that claimed it has stopped


def list_sites(connection: Connection) -> list[Site]:
    rows = connection.execute(select(*SiteRow.__table__.c[*Site._fields]).order_by(SiteRow.source))
    return [Site(*row)._replace(status=SyncStatus(row.status)) for row in rows]


def get_site(connection: Connection, source: str) -> Site | None:
    return next((site for site in list_sites(connection) if site.source == source), None)


def save_site(connection: Connection, site: Site) -> None:
    if not connection.execute(update(SiteRow).filter_by(source=site.source).values(site._asdict())).rowcount:
        connection.execute(insert(SiteRow).values(site._asdict()))


def record_attempt(connection: Connection, result: SyncResult) -> None:
    """Record a sync that changed no page."""
    statement = update(SiteRow).filter_by(source=result.source)
    connection.execute(statement.values(status=result.status, last_attempt_at=get_utc_now(), problems=result.problems))


def delete_site(connection: Connection, source: str) -> None:
    connection.execute(delete(SitePageRow).filter_by(source=source))
    connection.execute(delete(SiteRow).filter_by(source=source))


def is_import_undone(connection: Connection, site: Site) -> bool:
    return connection.scalar(select(ChangeRow.undone_by).filter_by(id=site.import_change_id)) is not None


def has_undo_since(connection: Connection, revision: int) -> bool:
    return connection.scalar(select(ChangeRow.id).where(ChangeRow.undone_by > revision).limit(1)) is not None


def find_due_source(connection: Connection, interval: timedelta) -> str | None:
    return connection.scalar(select(SiteRow.source).where(_is_due(interval)).order_by(SiteRow.last_attempt_at).limit(1))


def claim_source(connection: Connection, source: str, interval: timedelta) -> bool:
    """Compare and set, so that only one replica gets True."""
    statement = update(SiteRow).where(SiteRow.source == source, _is_due(interval))
    return bool(connection.execute(statement.values(status=SyncStatus.RUNNING, last_attempt_at=get_utc_now())).rowcount)


def load_page_states(connection: Connection, source: str) -> dict[str, PageState]:
    query = select(*SitePageRow.__table__.c["url", *PageState._fields]).filter_by(source=source)
    return {url: PageState(*columns) for url, *columns in connection.execute(query.order_by(SitePageRow.url))}


def save_page_states(connection: Connection, source: str, states: Mapping[str, PageState]) -> None:
    """Replace the stored states with `states`, writing only the differences."""
    stored = load_page_states(connection, source)
    for urls in iter_batches(url for url, state in stored.items() if states.get(url) != state):
        connection.execute(delete(SitePageRow).where(SitePageRow.source == source, SitePageRow.url.in_(urls)))
    rows = [
        {"source": source, "url": url, **state._asdict()} for url, state in states.items() if stored.get(url) != state
    ]
    if rows:
        connection.execute(insert(SitePageRow), rows)


def count_entries_by_page(connection: Connection, source: str) -> Counter[str]:
    query = select(EntryRow.source_url).filter_by(source=source, deleted=False)
    return Counter(map(get_page_url, connection.scalars(query)))


def get_page_url(source_url: str | None) -> str:
    return (source_url or "").partition("#")[0]


def has_file_entries(connection: Connection, source: str) -> bool:
    entries = select(EntryRow.id).filter_by(source=source, deleted=False)
    is_file_source = connection.scalar(select(SourceFileRow.path).filter_by(source=source).limit(1)) is not None
    query = entries if is_file_source else entries.filter_by(source_url=None)
    return connection.scalar(query.limit(1)) is not None


def _is_due(interval: timedelta) -> ColumnElement[bool]:
    now, is_running = get_utc_now(), SiteRow.status == SyncStatus.RUNNING
    is_abandoned = is_running & (SiteRow.last_attempt_at <= now - _CLAIM_TIMEOUT)
    return is_abandoned | (~is_running & (SiteRow.last_attempt_at <= now - interval))
