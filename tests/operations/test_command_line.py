import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from askwell.cli.settings_docs import render_env_file, render_reference_page

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_the_settings_reference_and_the_env_example_match_the_code():
    assert (REPOSITORY_ROOT / ".env.example").read_text() == render_env_file(), "run `make docs`"
    assert (REPOSITORY_ROOT / "docs/settings.md").read_text() == render_reference_page(), "run `make docs`"


def test_init_writes_a_private_env_and_overwrites_nothing(askwell, tmp_path):
    (tmp_path / "faq.csv").write_text("mine")
    assert "Kept your faq.csv" in askwell("init").stdout
    assert (tmp_path / "faq.csv").read_text() == "mine"
    assert (tmp_path / ".env").read_text() == render_env_file()
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600


def test_every_input_line_produces_one_json_line(askwell, example_faq):
    lines = [b"track my order", b"", b"x" * 1_000_000, b"\x89PNG\0\xff\xfe", "怎么开发票".encode()]
    replies = [json.loads(line) for line in askwell("ask", "--json", stdin=b"\n".join(lines)).stdout.splitlines()]
    assert [reply["outcome"] for reply in replies] == ["answered", "fallback", "fallback", "fallback", "answered"]
    assert all(
        message in reply["reply"]
        for message, reply in zip(["empty", "too long", "not text"], replies[1:], strict=False)
    )
    required_fields = {"question", "reply", "best", "score", "mean_prob", "keyword_confidence", "exact_confidence"}
    assert replies[0].keys() >= required_fields | {"suggestions"}


def test_each_line_is_answered_before_the_next_is_read(askwell, example_faq):
    command = [sys.executable, "-m", "askwell", "ask"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print("Do you ship abroad?", file=process.stdin, flush=True)
        assert process.stdout.readline().startswith("Yes, to 40 countries")


def test_explain_shows_candidates_features_and_keywords(askwell, example_faq):
    output = askwell("ask", "--explain", "track my zebra").stdout
    assert all(part in output for part in ("How do I track my order?", "ridge", "zebra (missed)"))


def test_a_number_selects_a_suggestion_in_chat(askwell, example_faq):
    output = askwell("chat", stdin=b"invoice zebra giraffe\n1\n").stdout
    assert "1. How do I get an invoice?" in output
    assert "Download invoice" in output


def test_an_empty_faq_prints_the_import_command(askwell):
    assert "askwell import" in askwell("ask", "hours?").stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [("ASKWELL_MIN_CONFIDENCE", "7"), ("ASKWELL_RERANK", "best"), ("ASKWELL_DATABASE_URL", "nonsense")],
)
def test_an_invalid_setting_is_named_in_one_line(askwell, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    [line] = askwell("ask", "hours?", status=1).stderr.splitlines()
    assert name in line


def test_a_missing_file_is_named_in_one_line(askwell):
    [line] = askwell("import", "nowhere.csv", status=1).stderr.splitlines()
    assert "nowhere.csv" in line


def test_chinese_tokenization_does_not_use_the_temporary_directory(askwell, example_faq, tmp_path):
    askwell("ask", "hours")
    (tmp_path / "tmp" / "jieba.cache").mkdir(parents=True)  # unreadable as a file, even by root
    result = askwell("ask", "请问怎么开发票", env=os.environ | {"TMPDIR": str(tmp_path / "tmp")})
    assert "发票" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize("arguments", [["--help"], ["export"]])
def test_help_and_export_load_no_model(askwell, example_faq, arguments):
    import_log = askwell(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "typer" in import_log
    assert not any(library in import_log for library in ("numpy", "onnxruntime", "alembic", "jieba"))
