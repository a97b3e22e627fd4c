"""Knowledge files kept between preview and confirmation, so that any replica imports the bytes that were previewed."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from askwell.bots.storage.tables import UploadRow
from askwell.engine.database.tables.base import get_utc_now


class Upload(NamedTuple):
    name: str
    content: bytes


def save_upload(connection: Connection, upload: Upload, qualified_user_id: str) -> int:
    row = insert(UploadRow).values(
        time=get_utc_now(), person=qualified_user_id, name=upload.name, content=upload.content
    )
    return connection.execute(row.returning(UploadRow.id)).scalar_one()


def get_upload(connection: Connection, upload_id: int) -> Upload | None:
    row = connection.execute(select(UploadRow.name, UploadRow.content).where(UploadRow.id == upload_id)).first()
    return Upload(*row) if row else None


def delete_upload(connection: Connection, upload_id: int) -> None:
    connection.execute(delete(UploadRow).where(UploadRow.id == upload_id))
