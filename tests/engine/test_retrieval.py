import math

import numpy as np
import pytest
from rank_bm25 import BM25Okapi

from askwell.engine.arrays import normalize_vectors, quantize_rows
from askwell.engine.index import bm25, vector_search
from askwell.engine.index.bm25 import Bm25Index, Bm25Statistics
from askwell.engine.index.ngrams import NgramVectorizer


def generate_corpus(rng, document_count, term_count=60):
    return [(rng.zipf(1.4, rng.integers(0, 12)) % term_count).tolist() for _ in range(document_count)]


def compute_reference_scores(corpus, query):
    okapi = BM25Okapi(corpus)
    frequencies = {term: sum(term in document for document in corpus) for term in okapi.idf}
    okapi.idf = {term: math.log(1 + (len(corpus) - n + 0.5) / (n + 0.5)) for term, n in frequencies.items()}
    return okapi.get_scores(query)


@pytest.mark.parametrize("seed", range(20))
def test_sparse_bm25_equals_rank_bm25(seed):
    rng = np.random.default_rng(seed)
    corpus = [[1, 2], *generate_corpus(rng, rng.integers(0, 80))]
    query = rng.integers(0, 70, 6)
    rows, scores = Bm25Index.build(Bm25Statistics(corpus), np.arange(len(corpus))).search(query, len(corpus))
    assert np.bincount(rows, scores, len(corpus)) == pytest.approx(
        compute_reference_scores(corpus, query.tolist()), rel=1e-5
    )


def test_frequent_terms_beyond_the_postings_limit_still_rescore_rows(monkeypatch):
    monkeypatch.setattr(bm25, "MAX_SCANNED_POSTINGS", 40)
    corpus = generate_corpus(np.random.default_rng(0), 300)
    rows, scores = Bm25Index.build(Bm25Statistics(corpus), np.arange(300)).search(np.array([1, 2, 17]), 5)
    expected = compute_reference_scores(corpus, [1, 2, 17])
    assert scores == pytest.approx(expected[rows], rel=1e-5)
    assert expected.argmax() in rows


def test_ivf_recall_is_close_to_flat_search(tmp_path):
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(100, 32))
    vectors = normalize_vectors(topics[rng.integers(0, 100, 5000)] + 0.4 * rng.normal(size=(5000, 32))).astype(
        np.float32
    )
    stored, _ = quantize_rows(vectors)
    vector_search.save_vector_index(stored, tmp_path)
    ivf, flat = vector_search.load_vector_index(stored, tmp_path), vector_search.FlatIndex(stored)
    assert isinstance(ivf, vector_search.IvfIndex)
    overlaps = [len(set(ivf.search(query, 20)[0]) & set(flat.search(query, 20)[0])) for query in vectors[:50]]
    assert np.mean(overlaps) > 18.5


def test_ngrams_tolerate_typos_and_are_independent_of_the_batch():
    texts = ["reset password", "track parcel", "", "怎么修改密码"]
    vectorizer = NgramVectorizer.fit(texts)
    stored = vectorizer.transform(texts).to_dense()
    queries = vectorizer.transform(["reset pasword", "密码怎么改"]).to_dense()
    assert (queries @ stored.T).argmax(axis=1).tolist() == [0, 3]
    assert np.array_equal(stored[3], vectorizer.transform(texts[3:]).to_dense()[0])
