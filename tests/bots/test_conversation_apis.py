"""Context in the Python API and the terminal."""

import io
import json

import pytest
from typer.testing import CliRunner

from askwell import Askwell, Settings
from askwell.bots import strings
from askwell.bots.terminal import Terminal
from askwell.cli import chat
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    FAQ,
    FOLLOW_UP,
    INSTALL_FAQ,
    LINUX_QUESTION,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    seed_database,
)


@pytest.fixture
def askwell(seeded_database, monkeypatch):
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    with Askwell.from_settings(Settings()) as askwell:
        yield askwell


def test_context_needs_same_conversation_and_user(askwell):
    askwell.ask(AMBIGUOUS_QUESTION)
    fallback = askwell.ask(AMBIGUOUS_QUESTION, conversation="42", user="ann")
    for ids in ({}, {"user": "ann"}, {"conversation": "42"}, {"conversation": "43", "user": "ann"}):
        assert askwell.ask("2", **ids).reply == strings.FALLBACK.en
    answer = askwell.ask("2", conversation="42", user="ann")
    assert {"question": answer.title, "answer": answer.reply} == fallback.suggestions[1]
    assert (answer.outcome, answer.intent, answer.followed_question) == ("answered", "selection", AMBIGUOUS_QUESTION)


def test_follow_up_after_typed_selection_follows_selected_entry(askwell):
    seed_database(askwell.database, INSTALL_FAQ)
    suggestions = askwell.ask("Linux zebra giraffe", conversation="42").suggestions
    number = [suggestion["question"] for suggestion in suggestions].index(LINUX_QUESTION) + 1
    askwell.ask(str(number), conversation="42")
    answer = askwell.ask(FOLLOW_UP, conversation="42")
    assert (answer.reply, answer.followed_question) == ("Run setup.exe.", LINUX_QUESTION)


def test_several_questions_have_one_part_each(askwell):
    answer = askwell.ask(f"{UNKNOWN_QUESTION} {REFUND_QUESTION}")
    assert (answer.outcome, answer.title) == ("answered", REFUND_QUESTION)
    assert answer.reply == f"{UNKNOWN_QUESTION}\n{strings.FALLBACK.en}\n\n{REFUND_REPLY}"
    assert [part["reply"] for part in answer.to_json()["parts"]] == [strings.FALLBACK.en, REFUND_ANSWER]
    restated = askwell.ask(f"{REFUND_QUESTION} What's your refund policy?")
    assert (restated.reply, restated.parts) == (REFUND_ANSWER, [])


@pytest.mark.parametrize("ending", ["Please help.", "Any ideas?", "Who won?"])
def test_no_question_is_dropped_when_a_short_sentence_ends_the_message(askwell, ending):
    questions = [REFUND_QUESTION, "Do parcels ship abroad?"]
    answer = askwell.ask(" ".join([*questions, ending]))
    assert [part.title for part in answer.parts[:2]] == questions


def test_invalid_json_line_is_reported_and_later_lines_are_answered(askwell):
    request = json.dumps({"question": AMBIGUOUS_QUESTION, "conversation": 7})
    lines = [request, "2", '{"question": 2}', "[" * 100_000, "", '{"question": "2", "conversation": "7"}']
    result = CliRunner().invoke(chat.app, ["ask", "--json", "--input-format", "jsonl"], input="\n".join(lines))
    fallback, *errors, selection = map(json.loads, result.stdout.splitlines())
    assert [error["error"].partition(" is not JSON")[0] for error in errors] == [f"Input line {n}" for n in (2, 3, 4)]
    assert (selection["reply"], result.exit_code) == (fallback["suggestions"][1]["answer"], 1)


def test_terminal_chat_has_context_and_plain_lines_have_none(askwell, monkeypatch, capsys):
    lines = b"change my email\nthat worked\n" + f"{AMBIGUOUS_QUESTION}\n1\n".encode()
    Terminal(askwell.answers, show_titles=False).answer_lines(io.BytesIO(lines))
    assert capsys.readouterr().out.endswith(f"\n{strings.FALLBACK.en}\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    Terminal(askwell.answers).run_chat()
    output = capsys.readouterr().out
    title = output.partition("  1. ")[2].partition("\n")[0]
    assert output.endswith(f"> 1\n[{title}]\n{FAQ[title]}\n\n")
