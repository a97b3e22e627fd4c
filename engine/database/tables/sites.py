"""URL sources and their sync state."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base


class SiteRow(Base):
    __tablename__ = "sites"

    source: Mapped[str] = mapped_column(primary_key=True)
    url: Mapped[str]
    is_restricted: Mapped[bool]  # imported from the chat or the API, so limited to public addresses
    import_change_id: Mapped[int | None]  # the site is not synced while this change is undone
    revision: Mapped[int]  # of the knowledge, when every page was last read unconditionally
    status: Mapped[str]
    last_attempt_at: Mapped[datetime]
    last_success_at: Mapped[datetime | None]
    page_count: Mapped[int]
    problems: Mapped[list[str]]


class SitePageRow(Base):
    """A URL that each sync requests again. Without validators and hashes, it is read as a new page."""

    __tablename__ = "site_pages"

    source: Mapped[str] = mapped_column(ForeignKey("sites.source"), primary_key=True)
    url: Mapped[str] = mapped_column(primary_key=True)
    etag: Mapped[str | None]
    last_modified: Mapped[str | None]
    content_hash: Mapped[str | None]
    text_hash: Mapped[str | None]
    missing_since: Mapped[datetime | None]  # set while the URL has no importable content
