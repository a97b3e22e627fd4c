"""Fit the scorer's weights for long answers, and report metrics by leave-one-dataset-out cross-validation.

    python -m benchmarks.fit_passage_weights SUITE... [--write] [--work DIRECTORY] [--max-questions 500]

Run it with --write after any change to retrieval or to the features. It trains no seq2seq, which these weights omit.
"""

import argparse
import dataclasses
import json
import random
from pathlib import Path

import numpy as np

from askwell.engine.options import EngineOptions
from askwell.engine.pipeline import Pipeline
from askwell.engine.ranking.passages import MIN_DOCUMENT_RATIO
from askwell.engine.ranking.scorer import PASSAGE_WEIGHTS_FILE, Scorer, get_passage_profile_name
from benchmarks.episodes import build_episode, build_subsamples, collect_off_topic_questions
from benchmarks.logit import fit_scorer
from benchmarks.suites import METRIC_NAMES, Suite, build_pipeline, compute_metrics, open_work_directory, print_row

# (ranking features, calibration features), selected by cross-validation.
SHARED_FEATURES = ["ridge", "text_bm25", "title_bm25", "title_mismatch", "log_passages"]
ENCODER_FEATURES = (
    [*SHARED_FEATURES, "passage_soft_match", "entry_cosine", "stored_soft_match"],
    ["passage_soft_match", "entry_cosine", "title_mismatch", "inverse_length"],
)
LEXICAL_FEATURES = (
    [*SHARED_FEATURES, "passage_exact_match", "max_ngram_cosine"],
    ["passage_exact_match", "ridge", "title_mismatch", "inverse_length"],
)
MAX_SUBSAMPLE_ROWS = 40


def use_stored_answers(suite: Suite, pipeline: Pipeline) -> Suite:
    """Compare answers regardless of whitespace, which the importer normalizes."""
    columns = pipeline.index.columns
    entries = columns.get_titles_and_answers(np.arange(len(columns.entry_id)))
    stored = {" ".join(answer.split()): answer for _, answer in entries}
    test = [(question, stored.get(" ".join(answer.split()), answer)) for question, answer in suite.test]
    return dataclasses.replace(suite, test=test)


def fit_and_report(suites: list[Suite], has_encoder: bool, directory: Path) -> dict[str, Scorer]:
    options, profile = EngineOptions(encoder="auto" if has_encoder else "none"), get_passage_profile_name(has_encoder)
    features = ENCODER_FEATURES if has_encoder else LEXICAL_FEATURES
    runs, episodes = [], []
    for suite in suites:
        subsamples = [variant for variant in build_subsamples(suite) if len(variant.faq) <= MAX_SUBSAMPLE_ROWS]
        for variant in [suite, *subsamples]:
            pipeline = build_pipeline(variant.faq, directory / variant.name, options, train=False)
            if pipeline.index.document_ratio < MIN_DOCUMENT_RATIO:
                continue  # the other profiles score it
            graded = use_stored_answers(variant, pipeline)
            episodes.append((suite.source, build_episode(graded, pipeline, collect_off_topic_questions(suite, suites))))
            if variant is suite:
                runs.append((graded, pipeline))
    print(f"\n| {'With' if has_encoder else 'Without'} an encoder |", " | ".join(METRIC_NAMES), "|")
    metrics = []
    for suite, pipeline in runs:
        scorer = fit_scorer([episode for source, episode in episodes if source != suite.source], *features)
        holdout_pipeline = dataclasses.replace(pipeline, scorers={**pipeline.scorers, profile: scorer})
        metrics.append(compute_metrics(suite, [holdout_pipeline.answer_question(text) for text, _ in suite.test]))
        print_row(suite.name, metrics[-1])
    print_row("mean", np.mean(metrics, axis=0))
    return {profile: fit_scorer([episode for _, episode in episodes], *features)}


def load_suite(directory: Path, max_questions: int) -> Suite:
    suite = Suite.from_directory(directory)
    return dataclasses.replace(suite, test=random.Random(0).sample(suite.test, min(max_questions, len(suite.test))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the packaged weights")
    parser.add_argument("--work", type=Path)
    parser.add_argument("--max-questions", type=int, default=500, help="per suite")
    arguments = parser.parse_args()
    suites = [load_suite(directory, arguments.max_questions) for directory in arguments.suites]
    with open_work_directory(arguments.work) as directory:
        scorers = fit_and_report(suites, True, directory / "auto") | fit_and_report(suites, False, directory / "none")
    if arguments.write:
        weights = {profile: vars(scorer) for profile, scorer in scorers.items()}
        Path(str(PASSAGE_WEIGHTS_FILE)).write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
