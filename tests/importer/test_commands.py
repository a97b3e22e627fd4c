"""The knowledge commands of the CLI."""

import json

import pytest
from typer.testing import CliRunner

from askwell.cli.main import app
from askwell.engine.errors import ValidationError


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_import_edit_and_undo(write_file):
    path = write_file("faq.csv", "Topic,Text\nHow do I pay?,By card\ncash?,By card\n怎么退货,七天内\n")
    columns = ("--question-column", "topic", "--answer-column", "text")
    assert "nothing was saved" in run_command("import", path, "--dry-run", *columns)
    assert run_command("list") == ""
    assert "2 entries added with 3 questions" in run_command("import", path, "--no-train", *columns)
    assert run_command("add", "hours?", "9-5") == 'Added #3 "hours?"\n'
    run_command("edit", "#1", "--answer", "Card\nor cash", "--title", "Paying", "--remove", "cash", "--disable")
    assert (
        run_command("show", 1)
        == "#1, from faq, disabled\nQuestions:\n  Paying\n  How do I pay?\nAnswer:\nCard\nor cash\n"
    )
    assert run_command("search", "退货") == '#2 "怎么退货" → "七天内"\n'
    run_command("delete", 2)
    assert run_command("list", "--source", "faq") == '#1 "Paying" (+1) → "Card or cash" (disabled)\n'
    assert run_command("undo") == 'Undid change 4: Deleted #2 "怎么退货"\n'
    assert run_command("list", "--sources").split() == ["2", "faq", "1", "taught"]
    assert run_command("history").splitlines()[1].endswith('terminal  Deleted #2 "怎么退货" (undone)')
    with pytest.raises(ValidationError, match="id is a number"):
        run_command("show", "pay")


def test_words_are_listed_and_removed(write_file):
    run_command("import", write_file("list.txt", "parcel, package, box\n"), "--format", "synonyms", "--no-train")
    run_command("words", "--remove", "box")
    assert run_command("words") == "parcel, package\n"


def test_import_trains_the_model(write_file, monkeypatch):
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    run_command(
        "import", write_file("faq.csv", "question,answer\nhow do I pay,By card\nhow do I get a refund,Write to us\n")
    )
    result = json.loads(run_command("ask", "--json", "a refund, how do I get"))
    assert result["best"] == "Write to us"
    assert result["mean_prob"] is not None
