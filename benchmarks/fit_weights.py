"""Fit the scorer's weights, and report metrics by leave-one-dataset-out cross-validation.

    python -m benchmarks.fit_weights SUITE... [--write] [--plot FILE.svg] [--work DIRECTORY]

Run it with --write after any change to the features. Without --work, it takes more than 15 minutes.
"""

import argparse
import dataclasses
import itertools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from askwell.engine.encoder.selection import MULTILINGUAL_ENCODER, select_encoder
from askwell.engine.options import EngineOptions
from askwell.engine.ranking.scorer import CROSS_LINGUAL_PROFILE, WEIGHTS_FILE, Scorer, get_profile_name
from benchmarks.episodes import Episode, build_episode, build_subsamples, collect_off_topic_questions
from benchmarks.logit import fit_scorer
from benchmarks.plot import write_plot
from benchmarks.suites import METRIC_NAMES, Suite, build_pipeline, compute_metrics, open_work_directory, print_row

# (ranking features, calibration features), selected by cross-validation.
ENCODER_FEATURES = (
    [
        *("ridge", "answer_soft_match", "answer_mid_cosine", "word_substitution"),
        *("max_ngram_cosine", "centroid_cosine", "query_soft_match", "answer_exact_match"),
    ],
    [
        *("ridge", "query_soft_match", "stored_soft_match", "query_frequency"),
        *("log_questions", "log_mean_questions", "inverse_length"),
    ],
)
LEXICAL_FEATURES = (
    ["ridge", "query_exact_match", "answer_exact_match", "max_ngram_cosine", "word_substitution"],
    ["ridge", "log_questions", "inverse_length"],
)
CROSS_LINGUAL_FEATURES = (
    ["max_cosine", "centroid_cosine", "answer_cosine"],
    ["max_cosine", "centroid_cosine", "log_questions", "inverse_length"],
)
SCORE_BIN_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9, 1.01)
MAX_SUBSAMPLED_ROWS = 2000


def fit_scorers(episodes: list[Episode], has_encoder: bool) -> dict[str, Scorer]:
    ranking, calibration = ENCODER_FEATURES if has_encoder else LEXICAL_FEATURES
    scorers = {
        get_profile_name(has_encoder, has_mean_prob=False): fit_scorer(episodes, ranking, calibration),
        get_profile_name(has_encoder, has_mean_prob=True): fit_scorer(episodes, [*ranking, "seq2seq"], calibration),
    }
    # Only the multilingual encoder handles cross-lingual queries.
    if multilingual_episodes := [episode for episode in episodes if episode.encoder_name == MULTILINGUAL_ENCODER]:
        scorers[CROSS_LINGUAL_PROFILE] = fit_scorer(multilingual_episodes, *CROSS_LINGUAL_FEATURES)
    return scorers


def print_calibration(suite_results: list[tuple[Suite, list]]) -> None:
    print("\nAccuracy by score: " + ", ".join(f"from {edge}" for edge in SCORE_BIN_EDGES[:-1]))
    points_by_size = defaultdict(list)
    for suite, results in suite_results:
        rows = len(suite.faq)
        size = "5" if rows <= 5 else "6 to 200" if rows <= 200 else "201 to 2,000" if rows <= 2000 else "over 2,000"
        points_by_size[size] += zip([item.score for item in results], suite.grade_best_candidates(results), strict=True)
    for size, points in sorted(points_by_size.items()):
        scores, grades = np.array(points).T
        bins = np.digitize(scores, SCORE_BIN_EDGES)
        print_row(f"{size} rows", [100 * grades[bins == index].mean() for index in range(1, len(SCORE_BIN_EDGES))])


def fit_and_report(suites: list[Suite], has_encoder: bool, directory: Path, plot_path: Path | None = None) -> dict:
    runs = []
    for suite in suites:
        encoder = select_encoder(*zip(*suite.faq, strict=True)) if has_encoder else "none"
        for variant in [suite, *(build_subsamples(suite) if len(suite.faq) <= MAX_SUBSAMPLED_ROWS else ())]:
            pipeline = build_pipeline(variant.faq, directory / variant.name, EngineOptions(encoder=encoder))
            episode = build_episode(variant, pipeline, collect_off_topic_questions(suite, suites))
            runs.append((suite.source, variant, pipeline, episode))
    holdout_scorers = {
        holdout: fit_scorers([episode for source, *_, episode in runs if source != holdout], has_encoder)
        for holdout in {suite.source for suite in suites}
    }
    suite_results = []
    for source, suite, pipeline, _ in runs:
        holdout_pipeline = dataclasses.replace(pipeline, scorers={**pipeline.scorers, **holdout_scorers[source]})
        suite_results.append((suite, [holdout_pipeline.answer_question(question) for question, _ in suite.test]))
    full_results = [(suite, results) for suite, results in suite_results if suite in suites]
    print(f"\n| {'With' if has_encoder else 'Without'} an encoder |", " | ".join(METRIC_NAMES), "|")
    for group, members in itertools.groupby(full_results, key=lambda pair: pair[0].directory.parent.name):
        metrics = {suite.name: compute_metrics(suite, results) for suite, results in members}
        for name, values in (metrics | {f"mean of {group}": np.mean(list(metrics.values()), axis=0)}).items():
            print_row(name, values)
    print_calibration(suite_results)
    if plot_path:
        write_plot(plot_path, full_results)
    return fit_scorers([episode for *_, episode in runs], has_encoder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the packaged weights")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--work", type=Path)
    arguments = parser.parse_args()
    suites = [Suite.from_directory(directory) for directory in arguments.suites]
    with open_work_directory(arguments.work) as directory:
        scorers = fit_and_report(suites, True, directory / "auto", arguments.plot)
        scorers |= fit_and_report(suites, False, directory / "none")
    if arguments.write:
        weights = {profile: vars(scorer) for profile, scorer in scorers.items()}
        Path(str(WEIGHTS_FILE)).write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
