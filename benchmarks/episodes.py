"""Training episodes from a suite and its subsamples, so that the weights fit FAQs of 5 to 15,000 rows."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from askwell.engine.pipeline import Pipeline
from askwell.engine.preprocessing import build_clean_query, clean_message
from askwell.engine.ranking.reranker import Ranking
from askwell.engine.retrieval.retriever import MAX_CANDIDATES, retrieve_by_ridge
from askwell.engine.text.validation import detect_language
from benchmarks.suites import Suite

SUBSAMPLE_SHAPES = ((None, 1), (20, 2), (5, 1))  # (answer count or None for all, questions per answer)
OUT_OF_SCOPE_RATIO = 0.25
OFF_TOPIC_RATIO, MIN_OFF_TOPIC_COUNT = 0.1, 40
MAX_QUESTIONS = 1500


@dataclass(frozen=True)
class Episode:
    """The features of each candidate of each test question. Arrays are (questions, MAX_CANDIDATES)."""

    suite: Suite
    encoder_name: str
    features: dict[str, np.ndarray]
    mask: np.ndarray  # False for padding
    is_correct: np.ndarray


def build_subsamples(suite: Suite) -> list[Suite]:
    questions = defaultdict(list)
    for question, answer in suite.faq:
        questions[answer].append(question)
    subsamples = []
    for answer_count, question_count in SUBSAMPLE_SHAPES:
        rng = random.Random(f"{suite.name} {answer_count}")
        answers = rng.sample(list(questions), min(answer_count or len(questions), len(questions)))
        faq = [
            (question, answer)
            for answer in answers
            for question in rng.sample(questions[answer], min(question_count, len(questions[answer])))
        ]
        in_scope = [pair for pair in suite.test if pair[1] in answers]
        out_of_scope = [(question, "") for question, answer in suite.test if answer not in answers]
        sample_size = min(len(out_of_scope), round(len(in_scope) * OUT_OF_SCOPE_RATIO / (1 - OUT_OF_SCOPE_RATIO)))
        if len(faq) < len(suite.faq):
            name = f"{suite.name}.{answer_count or 'all'}x{question_count}"
            subsamples.append(Suite(name, faq, in_scope + rng.sample(out_of_scope, sample_size)))
    return subsamples


def collect_off_topic_questions(suite: Suite, suites: list[Suite]) -> list[str]:
    """A suite's out-of-scope questions are mostly hard negatives. Other datasets supply unrelated ones."""
    language = detect_language(suite.faq[0][0])
    same_language = [other for other in suites if detect_language(other.faq[0][0]) == language]
    return [question for other in same_language if other.source != suite.source for question, _ in other.test[:300]]


def build_episode(suite: Suite, pipeline: Pipeline, off_topic_questions: list[str]) -> Episode:
    rng, index = random.Random(0), pipeline.index
    test = rng.sample(suite.test, min(MAX_QUESTIONS, len(suite.test)))
    off_topic_count = min(len(off_topic_questions), max(MIN_OFF_TOPIC_COUNT, round(OFF_TOPIC_RATIO * len(test))))
    test += [(question, "") for question in rng.sample(off_topic_questions, off_topic_count)]
    shape = len(test), MAX_CANDIDATES
    features = defaultdict(lambda: np.zeros(shape, np.float32))
    mask, is_correct = np.zeros(shape, bool), np.zeros(shape, bool)
    for row, (question, expected) in enumerate(test):
        query = build_clean_query(index, clean_message(index, question))
        if candidates := retrieve_by_ridge(index, query):
            cells = row, slice(len(candidates.entries))
            ranking = Ranking.build(index, pipeline.model, query, candidates)
            if ranking.likelihoods and "seq2seq" not in ranking.features:  # the pipeline omits it for documents
                ranking.features["seq2seq"] = ranking.likelihoods.compute_feature()
            for name, values in ranking.features.items():
                features[name][cells] = values
            mask[cells] = True
            titles_and_answers = index.columns.get_titles_and_answers(candidates.entries)
            is_correct[cells] = [answer == expected for _, answer in titles_and_answers]
    return Episode(Suite(suite.name, suite.faq, test), index.encoder.name, dict(features), mask, is_correct)
