"""The settings reference, which `make docs` writes to `.env.example` and docs/settings.md."""

import sys
import textwrap

from pydantic.fields import FieldInfo

from askwell.settings import Settings, get_variable_name

_ENV_HEADER = """\
# Askwell's settings. To change one, remove its # and give it a value. Keep this file private.
# Put a value that contains a # in quotes: ASKWELL_FALLBACK_MESSAGE="Ask in #support"
# HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and HF_ENDPOINT can be set here too."""


def render_env_file() -> str:
    blocks = [_ENV_HEADER]
    for name, field in Settings.model_fields.items():
        comment = textwrap.fill(field.description or "", 110, initial_indent="# ", subsequent_indent="# ")
        blocks.append(f"{comment}\n#{get_variable_name(name)}={_format_default(field)}")
    return "\n\n".join(blocks) + "\n"


def render_reference_page() -> str:
    rows = []
    for name, field in Settings.model_fields.items():
        default = _format_default(field)
        rows.append(f"| `{get_variable_name(name)}` | {default and f'`{default}`'} | {field.description} |\n")
    return (
        "# Settings\n\n"
        "Askwell reads these from the environment, and then from `.env` in its working directory. `askwell init`\n"
        "writes a `.env` that lists them all. `make docs` generates this page.\n\n"
        "An unknown `ASKWELL_` variable causes a warning, or an error if it looks like a misspelled setting.\n"
        'In `.env`, a space and `#` start a comment, so quote such a value: `"Ask in #support"`. `askwell doctor`\n'
        "reports a truncated value. `.env` can also set [proxy and Hub variables](operating.md#proxies).\n\n"
        "| Setting | Default | Meaning |\n|---|---|---|\n" + "".join(rows)
    )


def _format_default(field: FieldInfo) -> str:
    if isinstance(field.default, bool):
        return str(field.default).lower()
    return str(field.default) if isinstance(field.default, str | int | float) else ""


if __name__ == "__main__":
    print(render_env_file() if sys.argv[1] == "env" else render_reference_page(), end="")
