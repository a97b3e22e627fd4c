"""Argument validation and file permissions in a host program."""

import os
from pathlib import Path

import pytest

from askwell import Askwell, ConflictError, InvalidQuestionError, Settings, ValidationError
from askwell.bots.telegram import TelegramPlugin
from askwell.engine.database.backup import create_backup


@pytest.fixture
def askwell(request, tmp_path):
    """The data directory has a host's file, so it keeps its permissions."""
    previous_umask = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(previous_umask))
    (tmp_path / "faq.csv").write_text("question,answer\nHow do I pay?,By card.\n")
    with Askwell.from_settings(Settings(home=tmp_path, encoder="none")) as askwell:
        askwell.import_files(tmp_path.glob("*.csv"), train=False)
        yield askwell


def test_invalid_argument_types_raise_typed_errors_and_change_nothing(askwell):
    with pytest.raises(InvalidQuestionError, match="question must be a str, not NoneType"):
        askwell.ask(None)
    calls = {
        "add_questions": lambda: askwell.edit(1, add_questions="怎么付款"),
        "enabled": lambda: askwell.edit(1, enabled="no"),
        "entry_id": lambda: askwell.edit("1", title="Payment"),
        "answer": lambda: askwell.teach("How much?", 5),
        "paths": lambda: askwell.import_files(None),
        "settings": lambda: Askwell.from_settings("data"),
        "application": lambda: TelegramPlugin(askwell).register(object()),
    }
    for name, call in calls.items():
        with pytest.raises(ValidationError, match=f"^{name} must be"):
            call()
    assert len(askwell.admin.list_changes()) == 1


def test_closed_askwell_does_not_reopen_its_database(askwell):
    askwell.close()
    for call in (askwell.train, lambda: askwell.erase_user("python:ann")):
        with pytest.raises(ConflictError, match="closed"):
            call()


def test_files_are_private_under_a_permissive_umask(askwell, tmp_path):
    askwell.ask("How do I pay?", user="ann")
    backup_path = create_backup(askwell.database)
    assert askwell.erase_user("python:ann").rewritten_backups == [backup_path]
    paths = [*tmp_path.glob("askwell*"), backup_path.parent, backup_path]
    assert Path(f"{askwell.database.file}.erasures") in paths
    assert [path for path in paths if path.stat().st_mode & 0o077] == []
