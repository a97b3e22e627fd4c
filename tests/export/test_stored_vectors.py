"""The log keeps the vectors of unanswered questions, and clustering uses them. These tests run the English encoder."""

from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import delete, select, update

from askwell.bots.privacy.retention import prune_conversations
from askwell.bots.privacy.user import erase_user
from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import Asker
from askwell.engine.arrays import normalize_vectors
from askwell.engine.conversations.queries import UNFILTERED
from askwell.engine.conversations.vectors import load_vectors, replace_vectors
from askwell.engine.database.tables.log import LogVectorRow
from askwell.engine.database.upgrade import open_database
from askwell.engine.encoder.selection import ENGLISH_ENCODER
from askwell.engine.engine import Engine
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge.editing import upsert_entry
from askwell.engine.options import EngineOptions
from askwell.export.unanswered import cluster_questions, load_unanswered_questions

FAQ = """question,answer
What is Nimbus?,A file synchronization program.
How do I upgrade Nimbus?,Run the updater.
Where does Nimbus keep its settings?,In the home directory.
Does Nimbus have a web interface?,"Yes, on port 8080."
"""
EXPECTED_CLUSTERS = [
    {"Why is the CPU usage so high?", "My CPU usage is very high all day", "high cpu usage"},
    {"Is there a discount for students?"},
    {"Is there a discount for teachers?"},
    {"Is Nimbus free?"},
]


def get_vector_ids(database):
    with database.read() as connection:
        return set(connection.scalars(select(LogVectorRow.log_id)))


def run_clustering(engine):
    """Return the clusters' texts, and the number of questions that had to be encoded."""
    totals = [0]
    with engine.database.read() as connection:
        questions = load_unanswered_questions(connection, UNFILTERED)
    clusters = cluster_questions(questions, engine, lambda _stage, _count, total: totals.append(total))
    return {frozenset(question.text for question in cluster.questions) for cluster in clusters}, totals[-1]


def test_only_questions_without_a_usable_vector_are_encoded(any_database, tmp_path, log):
    Path("faq.csv").write_text(FAQ)
    import_files(any_database, [Path("faq.csv")], author="terminal")
    engine = Engine.open(any_database, tmp_path / "derived", EngineOptions(encoder=ENGLISH_ENCODER))
    service, asker = AnswerService(lambda: engine, any_database), Asker("slack", "C1", "U1")
    log_ids = [service.answer_question(text, asker).log_id for texts in EXPECTED_CLUSTERS for text in sorted(texts)]
    for text in ("What is Nimbus?", "thanks"):
        service.answer_question(text, asker)
    assert get_vector_ids(any_database) == set(log_ids)
    expected_clusters = set(map(frozenset, EXPECTED_CLUSTERS))
    assert run_clustering(engine) == (expected_clusters, 0)

    with any_database.write() as connection:
        connection.execute(delete(LogVectorRow).filter_by(log_id=log_ids[0]))
        connection.execute(update(LogVectorRow).filter_by(log_id=log_ids[1]).values(encoder="another"))
        connection.execute(update(LogVectorRow).filter_by(log_id=log_ids[2]).values(vector=b"\x01\x02"))
    log(any_database, "Who wrote this?", outcome="answered", entry_id=1, vote=-1)
    expected_clusters.add(frozenset(["Who wrote this?"]))
    assert run_clustering(engine) == (expected_clusters, 4)
    assert run_clustering(engine) == (expected_clusters, 0)


def test_read_only_database_without_a_faq_is_clustered(database, tmp_path, log):
    for text in EXPECTED_CLUSTERS[0]:
        log(database, text)
    read_only = open_database(f"sqlite:///file:{database.file}?mode=ro&uri=true")
    engine = Engine.open(read_only, tmp_path / "derived", EngineOptions(encoder=ENGLISH_ENCODER))
    assert run_clustering(engine) == ({frozenset(EXPECTED_CLUSTERS[0])}, 3)
    assert get_vector_ids(database) == set()
    read_only.close()


@pytest.mark.parametrize("width", [3, 384])
def test_quantization_preserves_direction(database, log, width):
    texts = {log(database, f"question {index}"): f"question {index}" for index in range(20)}
    vectors = normalize_vectors(np.random.default_rng(width).normal(size=(20, width)))
    with database.write() as connection:
        replace_vectors(connection, texts, "test", vectors)
        loaded = load_vectors(connection, [999, *reversed(texts)], "test", width)
    assert not loaded[0].any()
    np.testing.assert_allclose((loaded[:0:-1] * vectors).sum(axis=1), 1, atol=1e-4)


def test_erasure_and_retention_delete_vectors(any_database, log):
    title = "where is my zebra voucher"
    upsert_entry(any_database, title, "Under Account.", asker_phrasing=(title, "telegram:42"), author="terminal")
    texts = {
        log(any_database, "erased"): "erased",
        log(any_database, "and mine?", user_id="7", followed_question=title): f"{title} ↳ and mine?",
        (old_id := log(any_database, "old", user_id="7", days_ago=40)): "old",
        (recent_id := log(any_database, "recent", user_id="7")): "recent",
    }

    def store_vectors():
        with any_database.write() as connection:
            replace_vectors(connection, texts, "test", np.eye(4))

    store_vectors()
    assert get_vector_ids(any_database) == set(texts)
    erase_user(any_database, "telegram", "42")
    assert get_vector_ids(any_database) == {old_id, recent_id}
    prune_conversations(any_database, 30)
    assert get_vector_ids(any_database) == {recent_id}
    store_vectors()  # as a clustering run that read the texts before the erasure would
    assert get_vector_ids(any_database) == {recent_id}
