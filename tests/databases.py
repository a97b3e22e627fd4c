from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from askwell.engine.database.upgrade import open_database


def open_sqlite_database(path):
    """Like `open_database`, but a new file starts as a copy of a migrated one, because migrating is slow."""
    if not path.exists():
        path.write_bytes(_build_empty_database())
    return open_database(f"sqlite:///{path}")


@cache
def _build_empty_database():
    with TemporaryDirectory() as directory:
        path = Path(directory, "askwell.db")
        open_database(f"sqlite:///{path}").close()  # closing checkpoints the write-ahead log
        assert not Path(f"{path}-wal").exists()
        return path.read_bytes()
