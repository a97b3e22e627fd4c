"""Fit the model that accepts a completed follow-up, on real follow-ups and on changes of topic.

    python -m benchmarks.fit_followups [--write] SUITE_DIRECTORY...

A suite without a `conversation` column is asked as one conversation. The seq2seq is not trained. Each suite's figures
are printed without context, and then with weights that were fitted on the other suites.
"""

import argparse
import csv
import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from askwell import AnswerResult, Askwell, Settings
from askwell.engine.conversations.context import MAX_TURNS
from askwell.engine.followups.resolver import WEIGHTS_FILE, Completion, complete_question, load_weights, select_result
from askwell.engine.options import EngineOptions
from askwell.engine.results import Turn

MAX_QUESTIONS = 250  # of a suite that has no conversations
L2_PENALTY = 0.3


class Example(NamedTuple):
    standalone: AnswerResult
    completion: Completion | None
    expected_answer: str

    def resolve(self, weights: dict[str, float]) -> AnswerResult:
        if self.completion is None:
            return self.standalone
        return select_result(self.standalone, self.completion, weights, EngineOptions())


def collect_examples(suite: Path) -> list[Example]:
    with (suite / "test.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    if "conversation" not in rows[0]:
        rows = [
            rows[index] for index in sorted(random.Random(0).sample(range(len(rows)), min(len(rows), MAX_QUESTIONS)))
        ]
    examples = []
    histories: dict[str | None, list[Turn]] = {}
    with TemporaryDirectory() as home, Askwell.from_settings(Settings(home=home)) as askwell:
        askwell.import_files([suite / "kb.csv"], train=False)
        for row in rows:
            history = histories.setdefault(row.get("conversation"), [])
            standalone = askwell.engine.ask(row["question"])
            completion = complete_question(askwell.engine, standalone, history[-MAX_TURNS:])
            example = Example(standalone, completion, row["answer"].strip())
            examples += [example] if history else []
            history.append(Turn.from_result(example.resolve(load_weights())))
    return examples


def fit_weights(examples: list[Example]) -> dict[str, float]:
    """Logistic regression by Newton's method."""
    pairs = [(example.completion, example.expected_answer) for example in examples if example.completion]
    features = np.array([list(completion.features.values()) for completion, _ in pairs])
    labels = np.array([completion.result.candidates[0].answer.strip() == answer for completion, answer in pairs])
    weights = np.zeros(features.shape[1])
    for _ in range(12):
        probabilities = 1 / (1 + np.exp(-features @ weights))
        hessian = (features.T * probabilities * (1 - probabilities)) @ features + L2_PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, features.T @ (probabilities - labels) + L2_PENALTY * weights)
    return dict(zip(pairs[0][0].features, weights.round(3).tolist(), strict=True))


def format_figures(examples: list[Example], results: list[AnswerResult]) -> str:
    pairs = [(result, example.expected_answer) for result, example in zip(results, examples, strict=True)]
    in_scope = [(result, answer) for result, answer in pairs if answer]
    figures = {
        "top1": [
            bool(result.candidates) and result.candidates[0].answer.strip() == answer for result, answer in in_scope
        ],
        "answered": [(result.answer or "").strip() == answer for result, answer in in_scope],
        "precision": [result.answer.strip() == answer for result, answer in pairs if result.answer],
        "refused": [result.answer is None for result, answer in pairs if not answer],
    }
    return "  ".join(f"{name} {100 * np.mean(values or [0]):5.1f}" for name, values in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    suites = {suite.name: collect_examples(suite) for suite in arguments.suites}
    for name, examples in suites.items():
        weights = fit_weights([example for other in suites if other != name for example in suites[other]])
        print(f"{name:22} {format_figures(examples, [example.standalone for example in examples])}")
        print(f"{'':22} {format_figures(examples, [example.resolve(weights) for example in examples])}")
    weights = fit_weights([example for examples in suites.values() for example in examples])
    print(weights)
    if arguments.write:
        Path(str(WEIGHTS_FILE)).write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
