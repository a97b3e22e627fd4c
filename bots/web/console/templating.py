"""The Jinja2 environment, and the content security policy that matches its inline assets."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup

from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import render_plain_text
from askwell.bots.web.console.diff import compute_diff
from askwell.export.report.page import create_template_environment

_PACKAGE = "askwell.bots.web.console"
_MAX_EXCERPT_SOURCE_LENGTH = 500


@cache
def get_environment() -> Environment:
    """Extends the report's environment, so that a page can import its templates."""
    environment = create_template_environment()
    loaders = [PackageLoader(_PACKAGE), *filter(None, [environment.loader])]
    environment.loader, environment.auto_reload = ChoiceLoader(loaders), False
    environment.filters.update(
        parse_markdown=parse_markdown, compute_diff=compute_diff, format_plain_text=_format_plain_text
    )
    environment.globals.update(stylesheet=Markup(_load_assets(".css")), script=Markup(_load_assets(".js")))
    return environment


@cache
def get_content_security_policy() -> str:
    """The assets are inline and allowed by hash, so that no route is needed before sign-in."""
    style_hash, script_hash = (
        b64encode(sha256(_load_assets(suffix).encode()).digest()).decode() for suffix in (".css", ".js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


def _format_plain_text(markdown: str) -> str:
    """The start of an answer without its markup, for an excerpt."""
    return render_plain_text(parse_markdown(markdown[:_MAX_EXCERPT_SOURCE_LENGTH]))


def _load_assets(suffix: str) -> str:
    """Concatenate the files of `static/` in name order, so that a page's file follows `base`."""
    paths = sorted(files(_PACKAGE).joinpath("static").iterdir(), key=lambda path: path.name)
    paths.append(files("askwell.export.report").joinpath("summary.css"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths if path.name.endswith(suffix))
