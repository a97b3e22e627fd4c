"""One report for an import of several sources."""

import dataclasses
from collections.abc import Sequence

from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.report import ImportReport
from askwell.engine.importer.review import Review


def merge_reports(reports: Sequence[ImportReport]) -> ImportReport:
    """The result's `change_id` is the last of the changes."""
    plan = ImportPlan(0)
    for report in reports:
        plan.created += report.plan.created
        plan.updates |= report.plan.updates
        plan.unchanged_count += report.plan.unchanged_count
        plan.missing += report.plan.missing
        plan.conflicts += report.plan.conflicts
        plan.synonyms |= report.plan.synonyms
        plan.resolved_log_ids |= report.plan.resolved_log_ids
    reviews = zip(*(report.review for report in reports), strict=True)
    review = Review._make(sum(others, first) for first, *others in reviews)
    files = [file for report in reports for file in report.files]
    change_id = max(report.change_id or 0 for report in reports) or None
    merged = ImportReport.from_plan(plan, files, review, change_id, dry_run=reports[0].dry_run)
    return dataclasses.replace(merged, warnings=tuple(text for report in reports for text in report.warnings))
