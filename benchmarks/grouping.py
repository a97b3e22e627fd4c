"""Measure the clustering of unanswered questions on labeled suites.

    python -m benchmarks.grouping SUITE... [--near-miss SUITE...] [--similarity 0.5 0.6] [--cache DIRECTORY]

A suite's answers are split into two halves. A FAQ of one half is asked every test question. The misses are its
fallbacks, and all questions about the other half. With --near-miss, each out-of-scope question is a miss too, paired
with the stored question nearest to it in spelling. The misses are clustered as one list, and as random lists of 40.

    merged    the share of same-answer pairs that are in one cluster
    apart     the share of near-miss pairs that are in different clusters
    impurity  the share of questions whose answer is not their cluster's most common one
    rows      the cluster count divided by the question count

A SUITE is a directory with kb.csv and test.csv, or a JSON file with "faqs" by name and "checks".
"""

import argparse
import json
import math
import random
from collections import Counter
from contextlib import closing
from itertools import batched, chain
from pathlib import Path

import numpy as np

from askwell.engine.conversations.queries import UNFILTERED
from askwell.engine.conversations.repository import insert_log_row
from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.importer.importer import import_files
from askwell.engine.index.ngrams import NgramVectorizer
from askwell.engine.options import EngineOptions
from askwell.engine.progress import ignore_progress
from askwell.engine.text.normalization import normalize_text
from askwell.export.unanswered import cluster_questions, load_unanswered_questions
from benchmarks.suites import Suite, open_work_directory, write_pairs

MAX_TEST_QUESTIONS = 500
MAX_STORED_QUESTIONS = 3  # for each answer
SMALL_LIST_SIZE = 40
METRIC_NAMES = ("merged", "apart", "impurity", "rows")


def load_suites(path):
    if path.is_dir():
        return [Suite.from_directory(path)]
    cases = json.loads(path.read_text(encoding="utf-8"))
    return [
        Suite(
            f"{path.stem}-{name}",
            list(map(tuple, faq)),
            [(check["question"], check["expected"] or "") for check in cases["checks"] if check["faq"] == name],
        )
        for name, faq in cases["faqs"].items()
    ]


def split_suite(suite, has_near_misses):
    """Yield each half's FAQ, its questions' answers by normalized text, and its near-miss pairs."""
    rng, questions_by_answer = random.Random(0), {}
    for question, answer in suite.faq:
        questions_by_answer.setdefault(answer, []).append(question)
    answers = rng.sample(list(questions_by_answer), len(questions_by_answer))
    faq = [(question, answer) for answer in answers for question in questions_by_answer[answer][:MAX_STORED_QUESTIONS]]
    test = [
        pair for pair in {normalize_text(pair[0]): pair for pair in suite.test}.values() if pair[1] or has_near_misses
    ]
    test = rng.sample(test, min(len(test), MAX_TEST_QUESTIONS))
    vectorizer = NgramVectorizer.fit(stored_texts := [normalize_text(question) for question, _ in faq])
    stored_vectors = vectorizer.transform(stored_texts).to_dense()
    near_misses = [
        (question, *faq[np.argmax(stored_vectors @ vectorizer.transform([normalize_text(question)]).to_dense()[0])])
        for question, answer in test
        if not answer
    ]
    for held_out in (set(answers[::2]), set(answers[1::2])):
        labels = {question: answer for question, answer in test if answer}
        pairs = [(question, stored) for question, stored, answer in near_misses if answer in held_out]
        for question, stored, answer in near_misses:
            labels |= {question: "", stored: answer} if answer in held_out else {}
        yield [pair for pair in faq if pair[1] not in held_out], labels, pairs


def open_engine(directory, faq, labels, encoder):
    """Import `faq` and log the questions of `labels`, unless `directory` is the cache of an earlier run."""
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    database = open_database(f"sqlite:///{directory / 'askwell.db'}")
    if is_new:
        import_files(database, [write_pairs(directory / "faq.csv", faq)], author="benchmark")
    engine = Engine.open(database, directory / "derived", EngineOptions(encoder=encoder))
    results = [engine.ask(question) for question in labels] if is_new else []
    stored_answers = {answer for _, answer in faq}
    with database.write() as connection:
        for result, answer in zip(results, labels.values(), strict=is_new):
            outcome = result.outcome if answer in stored_answers else "fallback"
            fields = dict.fromkeys(("platform", "chat_id", "user_id", "reply"), "benchmark")
            insert_log_row(connection, result, outcome=outcome, latency_ms=0, **fields)
    return engine


def count_outcomes(clusters, labels, pairs):
    """Return a numerator and a denominator for each of METRIC_NAMES. `clusters` are lists of normalized texts."""
    cluster_indices = {text: index for index, cluster in enumerate(clusters) for text in cluster}
    pairs = [pair for pair in pairs if cluster_indices.keys() >= set(pair)]

    def count_same_answer_pairs(texts):
        return sum(math.comb(count, 2) for answer, count in Counter(map(labels.get, texts)).items() if answer)

    majority_count = sum(max(Counter(map(labels.get, cluster)).values()) for cluster in clusters)
    return np.array(
        [
            (sum(map(count_same_answer_pairs, clusters)), count_same_answer_pairs(cluster_indices)),
            (sum(cluster_indices[first] != cluster_indices[second] for first, second in pairs), len(pairs)),
            (len(cluster_indices) - majority_count, len(cluster_indices)),
            (len(clusters), len(cluster_indices)),
        ]
    )


def measure_half(engine, labels, pairs, similarities):
    """Return counts of the shape (similarities, list sizes, metrics, 2)."""
    with engine.database.read() as connection:
        questions = {normalize_text(item.text): item for item in load_unanswered_questions(connection, UNFILTERED)}
    labels = {normalize_text(text): answer for text, answer in labels.items()}
    pairs = [tuple(map(normalize_text, pair)) for pair in pairs]
    units = [*pairs, *((text,) for text in sorted(questions.keys() - set(chain(*pairs))))]  # a pair stays in one list
    random.Random(0).shuffle(units)
    small_lists = [list(dict.fromkeys(texts)) for texts in batched(chain(*units), SMALL_LIST_SIZE, strict=False)]

    def measure_list(texts, similarity):
        clusters = cluster_questions([questions[text] for text in texts], engine, ignore_progress, similarity)
        texts_by_cluster = [[normalize_text(item.text) for item in cluster.questions] for cluster in clusters]
        return count_outcomes(texts_by_cluster, labels, pairs)

    return np.array(
        [
            [measure_list(questions, similarity), sum(measure_list(texts, similarity) for texts in small_lists)]
            for similarity in similarities
        ]
    )


def measure_suite(suite, has_near_misses, directory, arguments):
    """Return percentages of the shape (similarities, list sizes, metrics). One without any pair is masked."""
    counts = 0
    for index, (faq, labels, pairs) in enumerate(split_suite(suite, has_near_misses)):
        name = f"{suite.name}-{index}-{has_near_misses}-{arguments.encoder.replace('/', '-')}"
        engine = open_engine(directory / name, faq, labels, arguments.encoder)
        with closing(engine.database), closing(engine):
            counts += measure_half(engine, labels, pairs, arguments.similarity)
    return 100 * np.ma.divide(counts[..., 0], counts[..., 1])


def print_rows(name, similarities, percentages):
    for similarity, row in zip(similarities, percentages, strict=True):
        cells = "".join(f"{'-' if value is None else f'{value:.1f}':>9}" for value in row.ravel().tolist())
        print(f"{name:<24}{'default' if similarity is None else similarity:>10}{cells}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", type=Path)
    parser.add_argument("--near-miss", nargs="+", type=Path, default=[])
    parser.add_argument("--similarity", nargs="+", type=float, default=[None])
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--cache", type=Path, help="a directory that keeps the logs and their vectors between runs")
    arguments = parser.parse_args()
    print(f"{'':34}{'one list':>36}{f'lists of {SMALL_LIST_SIZE}':>36}")
    print(f"{'':24}similarity" + "".join(f"{name:>9}" for name in METRIC_NAMES * 2))
    results = []
    with open_work_directory(arguments.cache) as directory:
        for path in [*arguments.suites, *arguments.near_miss]:
            for suite in load_suites(path):
                results.append(measure_suite(suite, path in arguments.near_miss, directory, arguments))
                print_rows(suite.name, arguments.similarity, results[-1])
    if results:
        print_rows("mean", arguments.similarity, np.ma.stack(results).mean(axis=0))


if __name__ == "__main__":
    main()
