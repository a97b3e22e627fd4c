"""The declarative base and shared column types."""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Double, Integer, Text
from sqlalchemy.orm import DeclarativeBase

# SQLite autoincrements only a column declared INTEGER, which is 64 bits wide there.
Id = BigInteger().with_variant(Integer(), "sqlite")


def get_utc_now() -> datetime:
    """Times are stored as UTC without a time zone, which SQLite and PostgreSQL both return unchanged."""
    return datetime.now(UTC).replace(tzinfo=None)


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: Id,
        str: Text,
        float: Double,
        datetime: DateTime,
        list[str]: JSON,
        list[int]: JSON,
        dict[str, Any]: JSON,
    }
