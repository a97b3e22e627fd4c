"""Formatting of an evaluation, as terminal output and as an export table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from askwell.engine.options import EngineOptions
from askwell.engine.text.formatting import format_count, format_excerpt
from askwell.export.evaluation.metrics import CaseResult, Proportion, find_confusions
from askwell.export.writers import Cell, OutputTable

MIN_SAMPLE_SIZE = 50  # with fewer cases, the 95% margin of a proportion near 0.5 exceeds 13 points
MAX_CONFUSIONS = 10
_THRESHOLDS = [tenths / 10 for tenths in range(1, 10)]
_COLUMNS = ("question", "from", "result", "expected", "best", "reply", "score", "keyword_confidence")


@dataclass(frozen=True)
class Evaluation:
    options: EngineOptions
    results_by_dataset: Mapping[str, Sequence[CaseResult]]  # the first dataset is the unbiased one
    notes: Sequence[str]

    def format_lines(self) -> list[str]:
        sections = [[*self._format_sample_size_warning(), *self.notes]]
        for name, results in self.results_by_dataset.items():
            if results:
                sections += [list(_format_metrics(name, results)), list(self._format_threshold_sweeps(results))]
        sections.append(list(_format_confusions(chain(*self.results_by_dataset.values()))))
        return [line for section in sections if section for line in ("", *section)][1:]

    def build_table(self) -> OutputTable:
        rows = (_build_row(name, result) for name, results in self.results_by_dataset.items() for result in results)
        return OutputTable("Evaluation", _COLUMNS, rows)

    def _format_sample_size_warning(self) -> Iterator[str]:
        if (case_count := len(next(iter(self.results_by_dataset.values()), ()))) < MIN_SAMPLE_SIZE:
            yield (
                f"The data is too thin to tell how good the bot is: {format_count(case_count, 'fair test question')}, "
                f"where at least {MIN_SAMPLE_SIZE} are needed."
            )
            yield "Give entries more phrasings, or list real questions in a test file with question and answer columns."

    def _format_threshold_sweeps(self, results: Sequence[CaseResult]) -> Iterator[str]:
        yield "  If one threshold were changed (excluding generated replies):"
        current = {"min_score": self.options.threshold, "min_confidence": self.options.min_confidence}
        for name, current_value in current.items():
            yield f"  {'ASKWELL_' + name.upper():<22}{'answered':>15}{'wrongly':>15}"
            for value in sorted({*_THRESHOLDS, current_value}):
                thresholds = current | {name: value}
                errors = [not result.is_best_correct for result in results if result.passes_thresholds(**thresholds)]
                proportions = Proportion(len(errors), len(results)), Proportion.from_outcomes(errors)
                label = f"{value:g} (now)" if value == current_value else f"{value:g}"
                yield f"  {label:<22}" + "".join(f"{cell.count:>9,} {cell.format_percent():>5}" for cell in proportions)


def _build_row(dataset_name: str, result: CaseResult) -> Sequence[Cell]:
    labels, scores = (result.expected_label, result.best_label), (result.score, result.keyword_confidence)
    return result.case.question, dataset_name, result.grade, *labels, result.reply, *scores


def _format_metrics(dataset_name: str, results: Sequence[CaseResult]) -> Iterator[str]:
    in_scope_grades = [result.grade for result in results if result.case.expected]
    outcomes_by_metric = {
        "Answered": [result.reply is not None for result in results],
        "Wrongly, of those answered": [result.grade == "wrong" for result in results if result.reply is not None],
        "In scope, answered right": [grade == "right" for grade in in_scope_grades],
        "In scope, right or suggested": [grade in ("right", "suggested") for grade in in_scope_grades],
        "Out of scope, fell back": [result.reply is None for result in results if not result.case.expected],
    }
    yield f"{dataset_name}: {format_count(len(results), 'question')}"
    for label, outcomes in outcomes_by_metric.items():
        if outcomes:
            proportion = Proportion.from_outcomes(outcomes)
            lower, upper = proportion.interval
            counts = f"{proportion.count:,} of {proportion.total:,}"
            yield f"  {label:<30}{proportion.format_percent():>5}  {counts:>16}  (likely {lower:.0%} to {upper:.0%})"


def _format_confusions(results: Iterable[CaseResult]) -> Iterator[str]:
    if confusions := find_confusions(results):
        yield "Entries that get confused:"
    for (expected_label, best_label), errors in confusions[:MAX_CONFUSIONS]:
        sent_errors = [result for result in errors if result.reply]
        yield f"  {format_excerpt(expected_label)} taken for {format_excerpt(best_label)}"
        example = format_excerpt((sent_errors or errors)[0].case.question)
        yield f"    {format_count(len(errors), 'time')}, {len(sent_errors):,} answered, such as {example}"
