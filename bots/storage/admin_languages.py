"""The language of each admin, stored because a click or a bare command has none."""

from collections.abc import Collection

from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base
from askwell.engine.text.validation import Language


class AdminLanguageRow(Base):
    """The first language column that is not NULL applies."""

    __tablename__ = "admin_languages"

    user_id: Mapped[str] = mapped_column(primary_key=True)  # qualified
    selected_language: Mapped[str | None]  # by `/language`
    detected_language: Mapped[str | None]  # of the latest message that had words
    client_language: Mapped[str | None]


def save_languages(connection: Connection, user_id: str, **columns: str | None) -> None:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    statement = insert(AdminLanguageRow).values(user_id=user_id, **columns)
    connection.execute(statement.on_conflict_do_update(index_elements=["user_id"], set_=columns))


def has_languages(connection: Connection, user_id: str, **columns: str | None) -> bool:
    return connection.scalar(select(AdminLanguageRow.user_id).filter_by(user_id=user_id, **columns)) is not None


def load_majority_language(connection: Connection, user_ids: Collection[str]) -> Language:
    """Users without a row are not counted, and a tie is English."""
    rows = connection.execute(select(AdminLanguageRow).where(AdminLanguageRow.user_id.in_(user_ids)))
    languages = [row.selected_language or row.detected_language or row.client_language for row in rows]
    return "zh" if languages.count("zh") > len(languages) / 2 else "en"
