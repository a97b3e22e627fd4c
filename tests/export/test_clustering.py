import numpy as np
import pytest

from askwell.engine.arrays import normalize_vectors
from askwell.engine.text.tokenization import Lexicon
from askwell.export import clustering, embedding


def run_clustering(vectors, similarity, texts=None, entry_ids=None, lexicon=None):
    texts, entry_ids = texts or [""] * len(vectors), np.array(entry_ids or [0] * len(vectors))
    return clustering.cluster_vectors(np.array(vectors, float), texts, entry_ids, lexicon or Lexicon({}), similarity)


def generate_vectors(topic_count, topic_size):
    rng = np.random.default_rng(0)
    centers = normalize_vectors(rng.normal(size=(topic_count, 64)))
    return normalize_vectors(
        np.repeat(centers, topic_size, axis=0) + rng.normal(scale=0.02, size=(topic_count * topic_size, 64))
    )


def build_vector_pair(cosine):
    return [[1, 0], [cosine, np.sqrt(1 - cosine**2)]]


@pytest.mark.parametrize("max_block_size", [1000, 100])
def test_topics_form_clusters_at_any_block_size(monkeypatch, max_block_size):
    monkeypatch.setattr(clustering, "MAX_BLOCK_SIZE", max_block_size)
    clusters = run_clustering(generate_vectors(topic_count=60, topic_size=10), 0.8)
    assert sorted(row for cluster in clusters for row in cluster) == list(range(600))
    assert all(len({row // 10 for row in cluster}) == 1 for cluster in clusters)
    assert 60 <= len(clusters) <= 66  # a block boundary may split a topic


def test_neighbors_are_not_chained_into_one_cluster():
    angles = np.linspace(0, np.pi / 2, 10)
    clusters = run_clustering(np.stack([np.cos(angles), np.sin(angles)], axis=1), 0.9)
    assert not any(0 in cluster and 9 in cluster for cluster in clusters)


def test_most_central_vector_is_first():
    assert run_clustering(normalize_vectors(np.array([[1, 0.2], [1, -0.3], [1, 0.0]])), 0.8) == [[2, 0, 1]]


def test_identical_vectors_are_split_into_blocks(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_BLOCK_SIZE", 50)
    assert [len(cluster) for cluster in run_clustering(normalize_vectors(np.ones((200, 8))), 0.8)] == [50] * 4


def test_single_row_forms_one_cluster():
    assert run_clustering(np.ones((1, 1)), 0.8) == [[0]]


@pytest.mark.parametrize("seed", range(5))
def test_clusters_partition_rows_and_higher_similarity_only_splits_them(seed):
    rng = np.random.default_rng(seed)
    vectors, entry_ids = normalize_vectors(rng.normal(size=(60, 4))), rng.integers(4, size=60).tolist()
    loose, strict = (run_clustering(vectors, similarity, entry_ids=entry_ids) for similarity in (0.5, 0.9))
    assert sorted(row for cluster in strict for row in cluster) == list(range(60))
    assert len(loose) < len(strict)
    assert all(any(set(cluster) <= set(parent) for parent in loose) for cluster in strict)


@pytest.mark.parametrize("max_comparisons", [100, 0])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("how do I log in", "how can I log out"),
        ("the app crashes whenever I log in on my phone", "it freezes and closes each time I sign out on the tablet"),
        ("turn on auto renewal", "turn off auto renewal"),
        ("how do I install the agent", "how do I uninstall the agent"),
        ("I want the newsletter", "I do not want the newsletter"),
        ("is there a discount for students", "is there a discount for teachers"),
        ("what is new in version 2.1", "what is new in version 2.2"),
        ("what does error 10061 mean", "what does error 10054 mean"),
        ("怎么开启自动续费", "怎么关闭自动续费"),
        ("北京有门店吗", "上海有门店吗"),
        ("我需要发票", "我不需要发票"),
    ],
)
def test_near_misses_are_separated_despite_identical_vectors(monkeypatch, first, second, max_comparisons):
    monkeypatch.setattr(clustering, "MAX_COMPARISONS", max_comparisons)
    assert len(run_clustering(np.ones((2, 1)), 0.5, [first, second])) == 2


@pytest.mark.parametrize(
    ("first", "second", "expected_count"),
    [
        ("move my photos from Android to iPhone", "move my photos from iPhone to Android", 2),
        ("when is the meeting", "where is the meeting", 2),
        ("where is order 123", "where is my order 98765", 1),
        ("订单1234怎么还没发货", "订单5678怎么还没发货", 1),
        ("gift cards", "do you sell gift cards", 1),
        ("is there a discount for kids", "is there a discount for children", 1),
        ("how do I buy a ticket", "how do I purchase a ticket", 1),
        ("how do I reset my pasword", "Hi! How do I reset my password? Thanks", 1),
    ],
)
def test_term_comparison_tells_paraphrases_from_near_misses(first, second, expected_count):
    assert len(run_clustering(np.ones((2, 1)), 0.5, [first, second])) == expected_count


@pytest.mark.parametrize(
    ("other", "required_cosine"),
    [
        ("how can I rename a folder", 0.5),
        ("how do I rename a folder on the server", 0.6),
        ("how do I export and print a folder", 0.7),
        ("how do I print a folder", 0.9),
    ],
)
def test_smaller_substitution_requires_higher_cosine(other, required_cosine):
    for margin, expected_count in (0.01, 1), (-0.01, 2):
        vectors = build_vector_pair(required_cosine + margin)
        assert len(run_clustering(vectors, 0.5, ["how do I rename a folder", other])) == expected_count


def test_synonyms_of_the_faq_are_not_a_substitution():
    texts = ["how much is the falcon plan", "how much is the business plan"]
    assert len(run_clustering(np.ones((2, 1)), 0.5, texts)) == 2
    assert len(run_clustering(np.ones((2, 1)), 0.5, texts, lexicon=Lexicon({"falcon": "business"}))) == 1


def test_ambiguous_question_does_not_bridge_opposites():
    clusters = run_clustering(np.ones((3, 1)), 0.5, ["how do I log in", "how do I log", "how do I log out"])
    assert not any({0, 2} <= set(cluster) for cluster in clusters)


def test_disjoint_vocabulary_requires_higher_similarity():
    assert len(run_clustering(build_vector_pair(0.82), 0.8, ["gift cards", "buy gift cards"])) == 1
    assert len(run_clustering(build_vector_pair(0.82), 0.8, ["gift cards", "opening hours"])) == 2


@pytest.mark.parametrize(("entry_ids", "expected_count"), [([7, 7], 1), ([7, 8], 2), ([0, 0], 2)])
def test_same_nearest_entry_raises_similarity(entry_ids, expected_count):
    assert len(run_clustering(build_vector_pair(0.49), 0.5, entry_ids=entry_ids)) == expected_count


@pytest.mark.parametrize("seed", range(5))
def test_whitening_damps_only_a_direction_that_many_entries_share(seed):
    rng = np.random.default_rng(seed)
    product, *topics = np.linalg.qr(rng.normal(size=(32, 32))).Q
    faq_vectors = normalize_vectors(product + np.array(topics[:20]))
    vectors = normalize_vectors(np.array([2 * product + topics[20], 2 * product + topics[21]]))
    first, second = embedding.whiten_vectors(vectors, faq_vectors)
    assert vectors[0] @ vectors[1] == pytest.approx(0.8)
    assert 0 < first @ second < 0.4
    assert first @ first == pytest.approx(1)
    for unshared_vectors in (np.zeros((0, 32)), np.array(topics)):
        np.testing.assert_allclose(embedding.whiten_vectors(vectors, unshared_vectors), vectors)


@pytest.mark.parametrize("encoder_name", ["none", "a/custom-model"])
def test_default_similarity_rises_with_list_size_within_bounds(encoder_name):
    counts = np.sort(np.random.default_rng(0).integers(1, 700, size=50))
    similarities = [clustering.get_default_similarity(encoder_name, count) for count in (1, *counts, 10**6)]
    assert similarities == sorted(similarities)
    assert similarities[-1] - similarities[0] == pytest.approx(0.07)
