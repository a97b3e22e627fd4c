"""Synchronization of the index and the model with the database, and recovery from corruption."""

import os
import threading
import time

import pytest

from askwell.engine import background
from askwell.engine.artifacts import verify_checksums
from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.knowledge.editing import delete_entry, update_answer, upsert_entry
from askwell.engine.knowledge.history import undo_change
from askwell.engine.options import EngineOptions
from askwell.engine.seq2seq import manager

PRODUCT_ROWS = [(f"how much is product {index}", f"It is ${index}.") for index in range(100)]


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def short_poll_interval(monkeypatch):
    monkeypatch.setattr(background, "POLL_INTERVAL_SECONDS", 0.05)


@pytest.fixture
def broken_trainer(monkeypatch, tmp_path):
    (tmp_path / "onnx.py").write_text("raise ImportError('broken installation')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_upsert_encodes_only_the_new_rows(create_bot, monkeypatch):
    bot = create_bot(PRODUCT_ROWS)
    encoder, encoded = bot.engine.get_pipeline("").index.encoder, []
    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda tokenized: encoded.append(tokenized.text) or encode(tokenized))
    upsert_entry(bot.database, "Do you sell gift cards?", "Yes.", author="terminal")
    assert bot.ask("can I buy a gift card").best_candidate.answer == "Yes."
    assert sorted(encoded) == ["can i buy a gift card", "do you sell gift cards?", "yes."]


@pytest.mark.parametrize("row_count", [3, 100], ids=["rebuilt", "incremental"])
def test_edits_by_another_process_apply_to_the_next_question(create_bot, row_count):
    bot = create_bot(PRODUCT_ROWS[:row_count], encoder="none")
    other_database = open_database(str(bot.database.engine.url))
    update_answer(other_database, 2, "It is free.", author="terminal")
    assert bot.ask("how much product 1").answer == "It is free."
    delete_entry(other_database, 2, author="terminal")
    assert 2 not in [candidate.entry_id for candidate in bot.ask("how much is product 1").candidates]
    undo_change(other_database, author="terminal")
    assert bot.ask("how much is product 1").answer == "It is free."


def test_deleting_the_last_entry_deletes_the_derived_files(create_bot):
    bot = create_bot(PRODUCT_ROWS[:1], encoder="none")
    delete_entry(bot.database, 1, author="terminal")
    bot.engine.train()
    assert bot.ask("how much is product 0").candidates == ()
    assert not list(bot.derived_directory.glob("*/"))


def test_new_synonym_applies_to_the_next_question(create_bot):
    bot = create_bot([("refund policy", "14 days"), ("opening hours", "9-5")], encoder="none")
    assert bot.ask("moolah policy").outcome == "fallback"
    bot.import_rows([("refund", "moolah")], "synonyms.txt")
    assert bot.ask("moolah policy").answer == "14 days"


def test_index_of_another_database_is_not_used(create_bot):
    first, second = create_bot([("hours", "9-5")], encoder="none"), create_bot([("hours", "9-6")], encoder="none")
    assert (
        Engine.open(second.database, first.derived_directory, EngineOptions(encoder="none")).ask("hours").answer
        == "9-6"
    )


def test_changing_the_encoder_does_not_reuse_the_index_or_model(lexical_bot):
    result = lexical_bot.open_engine().ask("I lost my password")
    assert (result.outcome, result.mean_prob) == ("answered", None)


@pytest.mark.parametrize("corrupt", [lambda data: b"", lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_corrupt_index_is_rebuilt(lexical_bot, corrupt):
    expected = lexical_bot.ask("track my parcel")
    [file] = lexical_bot.derived_directory.glob("index-*/segment.bm25.weights.npy")
    data = file.read_bytes()
    file.unlink()
    file.write_bytes(corrupt(data))
    assert lexical_bot.open_engine(encoder="none").ask("track my parcel") == expected


def test_training_verifies_a_current_index_once(lexical_bot, monkeypatch):
    directories = []
    verify = "askwell.engine.index.manager.verify_checksums"
    monkeypatch.setattr(verify, lambda directory: directories.append(directory) or verify_checksums(directory))
    lexical_bot.engine.train()
    assert len(directories) == 1


def test_corrupt_model_is_ignored_until_retrained_identically(lexical_bot):
    expected = lexical_bot.ask("track my parcel")
    next(lexical_bot.derived_directory.glob("seq2seq-*/decoder.onnx")).write_bytes(b"damaged")
    engine = lexical_bot.open_engine(encoder="none")
    result = engine.ask("track my parcel")
    assert (result.best_candidate.answer, result.mean_prob) == (expected.best_candidate.answer, None)
    engine.train()
    assert engine.ask("track my parcel") == expected


def test_model_is_retrained_and_replaced_while_answering(lexical_bot, short_poll_interval):
    def is_trained():
        result = lexical_bot.ask("do you sell vouchers")
        assert result.answer == "Yes, from $10."
        return result.mean_prob is not None

    with lexical_bot.engine.train_in_background():
        upsert_entry(lexical_bot.database, "Do you sell gift vouchers?", "Yes, from $10.", author="terminal")
        wait_until(is_trained)
    assert len(list(lexical_bot.derived_directory.glob("seq2seq-*/"))) == 1


def test_concurrent_edit_at_training_start_does_not_fail(create_bot, monkeypatch):
    bot, run_trainer, segments = create_bot(PRODUCT_ROWS[:2], encoder="none"), manager.run_trainer, []

    def edit_then_train(segment, *arguments):
        segments.append(segment)
        if len(segments) == 1:
            upsert_entry(bot.database, "Do you sell gift vouchers?", "Yes.", author="terminal")
            bot.ask("vouchers")  # replaces the index that the trainer is about to open
        run_trainer(segment, *arguments)

    monkeypatch.setattr(manager, "run_trainer", edit_then_train)
    bot.engine.train()
    assert not segments[0].parent.exists()
    assert bot.engine.get_status().is_trained


def test_failed_training_is_reported_and_keeps_the_previous_model(lexical_bot, short_poll_interval, broken_trainer):
    failures = []
    upsert_entry(lexical_bot.database, "Do you sell gift vouchers?", "Yes, from $10.", author="terminal")
    with lexical_bot.engine.train_in_background(failures.append):
        wait_until(lambda: failures)
    assert failures[0].startswith("Training failed")
    assert lexical_bot.ask("track my parcel").mean_prob is not None


def test_previous_index_answers_until_a_large_import_is_indexed(create_bot, monkeypatch):
    monkeypatch.setattr("askwell.engine.index.manager.MAX_DELTA_ROWS", 20)
    monkeypatch.setattr(background, "POLL_INTERVAL_SECONDS", 600)
    bot = create_bot([("hours", "9-5")], encoder="none")
    with bot.engine.train_in_background():
        bot.import_rows([("question", "answer"), *PRODUCT_ROWS], "products.csv")
        assert bot.ask("hours").answer == "9-5"
        assert bot.engine.get_status().entry_count == 1
    assert bot.engine.get_status().entry_count == 101


def test_empty_engine_does_not_block_on_a_large_import(create_bot, monkeypatch):
    monkeypatch.setattr("askwell.engine.index.manager.MAX_DELTA_ROWS", 20)
    monkeypatch.setattr(background, "POLL_INTERVAL_SECONDS", 600)
    bot = create_bot([], encoder="none")
    with bot.engine.train_in_background():
        bot.import_rows([("question", "answer"), *PRODUCT_ROWS])
        assert bot.ask("how much is product 1").outcome == "fallback"
    assert bot.ask("how much is product 1").answer == "It is $1."


def test_one_replica_trains_and_both_load_the_model(postgres_url, tmp_path, monkeypatch):
    training_runs, run_trainer = [], manager.run_trainer
    monkeypatch.setattr(manager, "run_trainer", lambda *arguments: training_runs.append(run_trainer(*arguments)))
    databases = [open_database(postgres_url) for _ in range(2)]
    upsert_entry(databases[0], "opening hours", "9-5", author="terminal")
    replicas = [
        Engine.open(database, tmp_path / str(id(database)), EngineOptions(encoder="none")) for database in databases
    ]
    threads = [threading.Thread(target=replica.train) for replica in replicas]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(training_runs) == 1
    assert replicas[0].ask("hours").mean_prob == replicas[1].ask("hours").mean_prob > 0
    for database in databases:
        database.close()


def test_training_deletes_the_files_of_an_earlier_encoder(lexical_bot):
    current = set(lexical_bot.derived_directory.glob("*/"))
    for name in ("index-0123456789abcdef-000000000001-token", "seq2seq-0123456789abcdef-0123456789abcdef"):
        (lexical_bot.derived_directory / name).mkdir()
    lexical_bot.engine.train()
    assert set(lexical_bot.derived_directory.glob("*/")) == current != set()
