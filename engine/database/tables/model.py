"""The trained model that replicas share. It is derived data, and can be rebuilt."""

from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base


class SharedModelRow(Base):
    __tablename__ = "shared_model"

    name: Mapped[str] = mapped_column(primary_key=True)
    archive: Mapped[bytes]
