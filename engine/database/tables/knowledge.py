"""The FAQ and its history."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base

UNFINISHED_TOKEN = ""  # marks a change of which only some batches are committed


class ChangeRow(Base):
    """One import, edit or undo. Its id is the knowledge revision that it produced."""

    __tablename__ = "changes"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    token: Mapped[str]  # random, to distinguish equal revision numbers of different databases
    time: Mapped[datetime]
    author: Mapped[str]
    summary: Mapped[str]
    undoable: Mapped[bool] = mapped_column(default=True)
    undone_by: Mapped[int | None]
    # The id range of the entries that it created. Those have no row in `entry_versions`.
    first_new_entry: Mapped[int | None]
    last_new_entry: Mapped[int | None]
    earlier_terms: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    idempotency_key: Mapped[str | None] = mapped_column(index=True, unique=True)


class EntryRow(Base):
    """Deletion is soft, so that ids are never reused and indexes see the deletion."""

    __tablename__ = "entries"
    __table_args__ = (Index("ix_entries_source", "source", "id"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    source: Mapped[str]
    title: Mapped[str]
    answer: Mapped[str]
    enabled: Mapped[bool]
    deleted: Mapped[bool]
    revision: Mapped[int] = mapped_column(index=True)  # the last change to it or to its phrasings
    imported: Mapped[str | None]  # `Entry.imported` as JSON
    source_url: Mapped[str | None]
    is_section: Mapped[bool] = mapped_column(server_default=false())


class EntryVersionRow(Base):
    """An entry's state before a change."""

    __tablename__ = "entry_versions"

    entry_id: Mapped[int] = mapped_column(primary_key=True)
    change_id: Mapped[int] = mapped_column(primary_key=True, index=True)
    state: Mapped[str]
    quotes_askers: Mapped[bool]


class PhrasingRow(Base):
    __tablename__ = "phrasings"

    id: Mapped[int] = mapped_column(primary_key=True)
    entry_id: Mapped[int] = mapped_column(ForeignKey("entries.id"), index=True)
    text: Mapped[str]
    key: Mapped[int | None] = mapped_column(index=True)  # `hash_question(text)`
    counter: Mapped[bool]  # a counter-example: a question that the entry must not answer
    asker: Mapped[str | None]  # "platform:user" if `text` quotes an asker


class TermRow(Base):
    """A word that jieba must not split. If `canonical` is set, it is a synonym of that word."""

    __tablename__ = "terms"

    word: Mapped[str] = mapped_column(primary_key=True)
    canonical: Mapped[str | None] = mapped_column("means")


class SourceFileRow(Base):
    """An imported file. Both paths are absolute."""

    __tablename__ = "source_files"

    path: Mapped[str] = mapped_column(primary_key=True)
    root: Mapped[str] = mapped_column(primary_key=True)  # the file or directory that was passed to the import
    source: Mapped[str | None]  # None for a word list or a knowledge export


class ParaphraseRow(Base):
    """A member of a paraphrase group that a file or an admin declared. The hashes are of the exact text."""

    __tablename__ = "paraphrases"

    group_hash: Mapped[int] = mapped_column(primary_key=True)
    text_hash: Mapped[int] = mapped_column(primary_key=True, index=True)


class AskerTitleRow(Base):
    """An asker's text that an admin saved as a public question or a counter-example of an entry."""

    __tablename__ = "asker_titles"

    asker: Mapped[str] = mapped_column(primary_key=True)
    text_hash: Mapped[int] = mapped_column(primary_key=True)  # PostgreSQL cannot index a long text
    text: Mapped[str]
