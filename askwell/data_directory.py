"""The layout of the data directory, and the connection to its database."""

import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from askwell.bots.services.reports import WRONG_DIRECTORY_ADVICE
from askwell.engine.database.connection import Database
from askwell.engine.errors import NotFoundError
from askwell.settings import Settings


class DataDirectory:
    def __init__(self, settings: Settings) -> None:
        self.path = settings.home.expanduser().absolute()
        self.derived_path = self.path / "derived"
        self.temporary_path = self.path / "askwell-tmp"  # `home` may be a directory with a tmp of its own
        self._database_url = settings.database_url

    def connect_database(self, *, must_exist: bool = False) -> Database:
        """Connect without migrating. With `must_exist`, a missing SQLite file is an error and is not created."""
        default_url = f"sqlite:///{quote(str(self.path / 'askwell.db'))}"
        database = Database.connect(self._database_url.get_secret_value() if self._database_url else default_url)
        if must_exist and database.file and not database.file.exists():
            raise NotFoundError(f"There is no database at {database.location}. {WRONG_DIRECTORY_ADVICE}")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # a read-only directory can still be exported from
            if not any(self.path.iterdir()):  # a directory with other files keeps its permissions
                self.path.chmod(0o700)
            for directory in (self.derived_path, self.temporary_path):
                directory.mkdir(mode=0o700, exist_ok=True)
        return database


def delete_subdirectories(parent: Path) -> None:
    for directory in parent.glob("*/"):
        shutil.rmtree(directory, ignore_errors=True)
