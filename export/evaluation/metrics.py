"""Running test cases through the engine, and the metrics of their results."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from askwell.engine.engine import Engine
from askwell.engine.errors import InvalidQuestionError
from askwell.engine.knowledge.models import Entry
from askwell.engine.progress import ProgressCallback
from askwell.engine.results import AnswerResult

_Z_95 = 1.96


@dataclass(frozen=True, slots=True)
class EvaluationCase:
    question: str
    expected: Entry | None  # None if the question is out of scope, so that a fallback is correct

    def accepts_answer(self, answer: str) -> bool:
        """Compare by text, because two entries may have the same answer."""
        return self.expected is not None and normalize_answer(answer) == normalize_answer(self.expected.answer)


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: EvaluationCase
    reply: str | None  # None on a fallback
    best_label: str | None  # the best candidate, as "#id title"
    is_best_correct: bool
    has_correct_suggestion: bool
    score: float
    keyword_confidence: float

    @classmethod
    def from_answer(cls, case: EvaluationCase, result: AnswerResult) -> Self:
        candidate = result.best_candidate
        return cls(
            case,
            reply=result.answer,
            best_label=f"#{candidate.entry_id} {candidate.title}" if candidate else None,
            is_best_correct=candidate is not None and case.accepts_answer(candidate.answer),
            has_correct_suggestion=any(case.accepts_answer(suggestion.answer) for suggestion in result.suggestions),
            score=result.score,
            keyword_confidence=result.keyword_confidence,
        )

    @property
    def expected_label(self) -> str | None:
        entry = self.case.expected
        return f"#{entry.id} {entry.title}" if entry else None

    @property
    def grade(self) -> Literal["right", "wrong", "suggested", "missed"]:
        if self.reply is not None:
            return "right" if self.case.accepts_answer(self.reply) else "wrong"
        if not self.case.expected:
            return "right"
        return "suggested" if self.has_correct_suggestion else "missed"

    def passes_thresholds(self, min_score: float, min_confidence: float) -> bool:
        return bool(self.best_label) and self.score >= min_score and self.keyword_confidence >= min_confidence


@dataclass(frozen=True)
class Proportion:
    count: int
    total: int

    @classmethod
    def from_outcomes(cls, outcomes: Iterable[bool]) -> Self:
        counts = Counter(outcomes)
        return cls(counts[True], counts.total())

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson (1927) score interval, which remains accurate for small samples and near 0 or 1."""
        z_squared = _Z_95**2
        margin = _Z_95 * math.sqrt(self.count * (self.total - self.count) / self.total + z_squared / 4)
        center, denominator = self.count + z_squared / 2, self.total + z_squared
        return max(0.0, (center - margin) / denominator), min(1.0, (center + margin) / denominator)

    def format_percent(self) -> str:
        return f"{self.count / self.total:.0%}" if self.total else "-"


def normalize_answer(answer: str) -> str:
    """Collapse whitespace, which often changes when an answer is copied into a test file."""
    return " ".join(answer.split())


def run_cases(engine: Engine, cases: Sequence[EvaluationCase], progress: ProgressCallback) -> list[CaseResult]:
    stage, results = "Asking the test questions", []
    for index, case in enumerate(cases):
        progress(stage, index, len(cases))
        try:
            answer_result = engine.ask(case.question)
        except InvalidQuestionError:
            answer_result = AnswerResult(case.question)
        results.append(CaseResult.from_answer(case, answer_result))
    progress(stage, len(cases), len(cases))
    return results


def find_confusions(results: Iterable[CaseResult]) -> list[tuple[tuple[str, str], list[CaseResult]]]:
    """Group the ranking errors by (expected label, best label), in descending order of wrong replies sent."""
    groups: dict[tuple[str, str], list[CaseResult]] = {}
    for result in results:
        if result.best_label and not result.is_best_correct and (result.expected_label or result.reply):
            groups.setdefault((result.expected_label or "out of scope", result.best_label), []).append(result)
    return sorted(groups.items(), key=lambda item: (-sum(bool(result.reply) for result in item[1]), -len(item[1])))
