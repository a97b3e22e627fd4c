"""Question-answering test suites: loading, engine setup and metrics."""

import csv
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from askwell import Askwell, Settings
from askwell.engine.database.upgrade import open_database
from askwell.engine.engine import Engine
from askwell.engine.importer.importer import import_files
from askwell.engine.options import EngineOptions
from askwell.engine.pipeline import Pipeline
from askwell.engine.results import AnswerResult

METRIC_NAMES = ("top1", "ap", "answered", "precision", "reach", "refused")

type Pair = tuple[str, str]


@dataclass(frozen=True)
class Suite:
    """A directory with kb.csv and test.csv. An empty answer in test.csv marks an out-of-scope question."""

    name: str
    faq: list[Pair]
    test: list[Pair]
    directory: Path | None = None

    @classmethod
    def from_directory(cls, directory: Path) -> Suite:
        return cls(directory.name, read_pairs(directory / "kb.csv"), read_pairs(directory / "test.csv"), directory)

    @property
    def source(self) -> str:
        """The name's first word, which suites from one dataset share: clinc150-10 and clinc-banking-oos-10."""
        return self.name.partition("-")[0].rstrip("0123456789")

    def grade_best_candidates(self, results: Sequence[AnswerResult]) -> list[bool]:
        pairs = zip((result.best_candidate for result in results), self.test, strict=True)
        return [candidate is not None and candidate.answer == expected for candidate, (_, expected) in pairs]


def read_pairs(path: Path) -> list[Pair]:
    with path.open(encoding="utf-8", newline="") as file:
        return [(" ".join(row["question"].split()), row["answer"].strip()) for row in csv.DictReader(file)]


def write_pairs(path: Path, pairs: Iterable[Pair], delimiter: str = ",") -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(itertools.chain([("question", "answer")], pairs))
    return path


@contextmanager
def open_work_directory(cache_directory: Path | None = None) -> Iterator[Path]:
    """Yield `cache_directory`, which retains indexes and models between runs, or else a temporary directory."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        yield cache_directory or Path(temporary_directory)


def open_askwell(directory: Path, encoder: str) -> Askwell:
    """`model_construct` ignores the environment and .env, which may point at a real database."""
    return Askwell.from_settings(Settings.model_construct(home=directory, encoder=encoder))


def build_pipeline(faq: Sequence[Pair], directory: Path, options: EngineOptions, *, train: bool = True) -> Pipeline:
    directory.mkdir(parents=True, exist_ok=True)
    is_new = not (directory / "askwell.db").exists()
    database = open_database(f"sqlite:///{directory / 'askwell.db'}")
    if is_new:
        import_files(database, [write_pairs(directory / "faq.csv", faq)], author="benchmark")
    engine = Engine.open(database, directory / "derived", options)
    if train:
        engine.train()
    return engine.get_pipeline("")


def compute_metrics(suite: Suite, results: Sequence[AnswerResult]) -> list[float]:
    """Return a percentage for each of METRIC_NAMES, as defined in docs/results.md."""
    rows = [(result, expected) for result, (_, expected) in zip(results, suite.test, strict=True)]
    in_scope_count = sum(bool(expected) for _, expected in rows)
    reply_grades = [result.answer == expected for result, expected in rows if result.answer is not None]
    suggested_count = sum(any(item.answer == expected for item in result.suggestions) for result, expected in rows)
    refusals = [result.answer is None for result, expected in rows if not expected]
    scored_grades = zip((result.score for result in results), suite.grade_best_candidates(results), strict=True)
    rank = correct_count = precision_sum = 0.0
    for _, ties in itertools.groupby(sorted(scored_grades, reverse=True), key=itemgetter(0)):
        grades = [is_correct for _, is_correct in ties]
        rank, correct_count = rank + len(grades), correct_count + sum(grades)
        precision_sum += sum(grades) * correct_count / rank
    ratios = (
        correct_count / in_scope_count,
        precision_sum / in_scope_count,
        sum(reply_grades) / in_scope_count,
        sum(reply_grades) / max(len(reply_grades), 1),
        (sum(reply_grades) + suggested_count) / in_scope_count,
        sum(refusals) / max(len(refusals), 1),
    )
    return [100 * ratio for ratio in ratios]


def print_row(name: str, values: Iterable[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in values) + " |", flush=True)
