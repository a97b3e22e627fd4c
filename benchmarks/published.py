"""Reproduce the two published methods, and run an ablation of the pipeline's stages.

python -m benchmarks.published keywords DIALOGUE.csv
python -m benchmarks.published stages SUITE... [--work DIRECTORY]
"""

import argparse
import random
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from askwell.engine.options import EngineOptions
from askwell.engine.pipeline import Pipeline
from askwell.engine.ranking.confidence import COMMON_WORD_RATIO, compute_exact_confidence
from askwell.engine.results import AnswerResult, Candidate
from askwell.engine.retrieval.retriever import retrieve_by_bm25
from askwell.engine.seq2seq.generation import identify_answer
from benchmarks import suites
from benchmarks.suites import Suite, build_pipeline, open_work_directory

SAMPLE_SIZE, SAMPLE_COUNT, THRESHOLD = 129, 20, 0.7
PUBLISHED_OPTIONS = EngineOptions(encoder="none", rerank="mean-prob", keywords="exact", generation="open")


def measure_keyword_confidence(dialogue_path: Path) -> None:
    """Score every stored question against every stored answer, in samples of SAMPLE_SIZE pairs."""
    pairs, false_negative_count, false_positive_rates = suites.read_pairs(dialogue_path), 0, []
    for seed in range(SAMPLE_COUNT):
        sample = random.Random(seed).sample(pairs, SAMPLE_SIZE)
        with open_work_directory() as directory:
            index = build_pipeline(sample, directory, PUBLISHED_OPTIONS, train=False).index
            entries = np.arange(index.entry_count)
            answers = [answer for _, answer in index.columns.get_titles_and_answers(entries)]
            counts = Counter()  # keyed by (is a true pair, passes the threshold)
            for question, expected in sample:
                keys = index.build_query(question).keys
                is_common = index.get_document_frequency(keys) > COMMON_WORD_RATIO * index.question_count
                matches = index.get_entry_document_frequency(entries[:, None], keys) > 0
                for answer, is_matched in zip(answers, matches, strict=True):
                    counts[answer == expected, compute_exact_confidence(is_matched, is_common) >= THRESHOLD] += 1
        false_negative_count += counts[True, False]
        false_positive_rates.append(100 * counts[False, True] / (counts[False, True] + counts[False, False]))
    print(f"True pairs below {THRESHOLD}: {false_negative_count} in {SAMPLE_COUNT} samples of {SAMPLE_SIZE}")
    minimum, mean, maximum = min(false_positive_rates), np.mean(false_positive_rates), max(false_positive_rates)
    print(f"Mismatched pairs that pass: {mean:.2f}% (from {minimum:.2f}% to {maximum:.2f}%)")


def build_result(pipeline: Pipeline, question: str, entry: int | None, score: float, outcome: str) -> AnswerResult:
    """Answer with `entry`, without applying any threshold."""
    if entry is None:
        return AnswerResult(question)
    [[title, answer]] = pipeline.index.columns.get_titles_and_answers(np.array([entry]))
    return AnswerResult(question, outcome, answer, candidates=(Candidate(entry, title, answer, score, None, {}),))


def answer_by_bm25(pipeline: Pipeline, question: str) -> AnswerResult:
    candidates = retrieve_by_bm25(pipeline.index, pipeline.index.build_query(question))
    entry, score = (candidates.entries[0], candidates.features["bm25"][0]) if candidates else (None, 0)
    return build_result(pipeline, question, entry, score, "answered")


def answer_by_generation(pipeline: Pipeline, question: str) -> AnswerResult:
    model, query = pipeline.model, pipeline.index.build_query(question)
    generation = identify_answer(model, model.encode(query.sequence_keys, query.encoding.word_vectors))
    entry = generation and pipeline.find_entry_by_answer(model, generation.answer)
    return build_result(pipeline, question, entry, generation.probability if generation else 0, "generated")


def override_options(pipeline: Pipeline, **overrides: object):
    return replace(pipeline, options=replace(pipeline.options, **overrides)).answer_question


def run_ablation(suite_directories: list[Path], work_directory: Path) -> None:
    metrics, generation_grades = defaultdict(list), defaultdict(list)
    for suite in map(Suite.from_directory, suite_directories):
        published = build_pipeline(suite.faq, work_directory / "none" / suite.name, PUBLISHED_OPTIONS)
        default = build_pipeline(suite.faq, work_directory / "auto" / suite.name, EngineOptions())
        systems = {
            "BM25 alone": partial(answer_by_bm25, published),
            "Generation alone": partial(answer_by_generation, published),
            "BM25 + Mean-Prob": override_options(published, generation="off", min_confidence=0),
            "BM25 + Mean-Prob + generation": override_options(published, min_confidence=0),
            "The same, behind exact keyword confidence": published.answer_question,
            "BM25 + Mean-Prob + generation, at T = 0.8": override_options(published, min_confidence=0, min_score=0.8),
            "Fused score with no encoder": override_options(published, **vars(EngineOptions(encoder="none"))),
            "Default, before the seq2seq is trained": replace(default, model=None).answer_question,
            "Default, with exact keyword confidence": override_options(default, keywords="exact"),
            "Default, with no generation": override_options(default, generation="off"),
            "Default": default.answer_question,
        }
        for name, answer_question in systems.items():
            results = [answer_question(question) for question, _ in suite.test]
            metrics[name].append(suites.compute_metrics(suite, results))
            rows = zip(results, suite.test, strict=True)
            generation_grades[name] += [item.answer == pair[1] for item, pair in rows if item.outcome == "generated"]
    print("| system |", " | ".join(suites.METRIC_NAMES), "| generated replies | their precision |")
    for name, grades in generation_grades.items():
        suites.print_row(name, [*np.mean(metrics[name], axis=0), len(grades), 100 * sum(grades) / (len(grades) or 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("experiment", choices=["keywords", "stages"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    if arguments.experiment == "keywords":
        measure_keyword_confidence(arguments.paths[0])
    else:
        with open_work_directory(arguments.work) as work_directory:
            run_ablation(arguments.paths, work_directory)


if __name__ == "__main__":
    main()
