"""Rendering of the report as a self-contained HTML page."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from askwell.engine.options import EngineOptions
from askwell.engine.text.formatting import format_count
from askwell.export.report.charts import abbreviate_count, compute_count_ticks
from askwell.export.report.data import MAX_CLUSTERED_QUESTIONS, ReportData
from askwell.export.writers import write_atomically


def create_template_environment() -> Environment:
    """Return an environment with the loader and the filters that charts.html.j2 requires."""
    loader = PackageLoader("askwell.export.report", ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        abbreviate_count=abbreviate_count,
        compute_count_ticks=compute_count_ticks,
        format_count=format_count,
        format_integer="{:,}".format,
        format_percent="{:.0%}".format,
    )
    environment.globals["_"] = str.format  # the console passes a function that also translates
    return environment


def write_report(data: ReportData, options: EngineOptions, path: Path) -> None:
    template = create_template_environment().get_template("report.html.j2")
    html = template.render(data=data, options=options, max_clustered_questions=MAX_CLUSTERED_QUESTIONS)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8")
