import csv
import itertools
from importlib.resources import files
from shutil import copytree

import pytest
from filelock import FileLock

from askwell.engine.database.backup import create_backup
from askwell.engine.engine import Engine
from askwell.engine.importer.importer import import_files
from askwell.engine.options import EngineOptions
from tests.databases import open_sqlite_database


class Bot:
    """An engine with its own database."""

    def __init__(self, directory, faq, **options):
        directory.mkdir(exist_ok=True)
        self.directory, self.derived_directory = directory, directory / "derived"
        self.database = open_sqlite_database(directory / "askwell.db")
        if faq:
            self.import_rows([("question", "answer"), *faq])
        self.engine = self.open_engine(**options)
        self.ask = self.engine.ask

    def import_rows(self, rows, name="faq.csv"):
        with (self.directory / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        return import_files(self.database, [self.directory / name], author="terminal")

    def open_engine(self, **options):
        return Engine.open(self.database, self.derived_directory, EngineOptions(**options))


@pytest.fixture
def create_bot(tmp_path):
    counter = itertools.count()
    return lambda faq, **options: Bot(tmp_path / f"bot{next(counter)}", faq, **options)


@pytest.fixture(scope="session")
def example_faq():
    with (files("askwell") / "example_faq.csv").open(encoding="utf-8") as file:
        return [tuple(row) for row in csv.reader(file)][1:]


@pytest.fixture(scope="session")
def english_faq(example_faq):
    return [pair for pair in example_faq if pair[0].isascii()]


def open_trained_bot(directory, faq, **options):
    """The first test worker trains, and the others open its files."""
    with FileLock(f"{directory}.lock"):
        bot = Bot(directory, [] if directory.exists() else faq, **options)
        bot.engine.train()
    return bot


@pytest.fixture(scope="session")
def trained_bot(run_directory, example_faq):
    """The example FAQ, trained, with default settings. Tests must not change it."""
    return open_trained_bot(run_directory / "trained", example_faq)


@pytest.fixture(scope="session")
def _lexical_bot_template(run_directory, example_faq):
    return open_trained_bot(run_directory / "lexical", example_faq, encoder="none")


@pytest.fixture
def lexical_bot(_lexical_bot_template, tmp_path):
    """A mutable copy of the example FAQ, trained without an encoder."""
    copytree(_lexical_bot_template.derived_directory, tmp_path / "lexical" / "derived")
    create_backup(_lexical_bot_template.database, tmp_path / "lexical" / "askwell.db")
    return Bot(tmp_path / "lexical", [], encoder="none")
