"""The command line's handling of `.env`: variables for libraries, and misspelled or truncated settings."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from askwell.engine.errors import ConfigurationError
from askwell.settings import ENV_ENCODING, ENV_FILE, ENV_PREFIX, Settings, get_variable_name

_PROXY_VARIABLE = re.compile(r"(https?|all)_proxy", re.IGNORECASE)
_LIBRARY_VARIABLE = re.compile(r"(https?|all|no)_proxy|HF_\w+|SSL_CERT_(FILE|DIR)", re.IGNORECASE)
_UNQUOTED_COMMENT = re.compile(r"[^=]*=[ \t]*[^\s'\"].*?[ \t]+(?P<comment>#.*)")
_MIN_TYPO_SIMILARITY = 0.75  # names that Kubernetes adds, such as ASKWELL_SERVICE_PORT, are below it


def load_settings() -> Settings:
    """Unlike `Settings()`, this also checks variable names and changes `os.environ`."""
    settings = Settings()
    file_values = {name: value for name, value in dotenv_values(ENV_FILE, encoding=ENV_ENCODING).items() if value}
    _check_variable_names([*os.environ, *file_values])
    _export_library_variables(file_values)
    return settings


def find_truncated_values() -> Iterator[tuple[str, str]]:
    """Yield the name and the dropped text of each unquoted value in `.env` that a `#` ends."""
    if not ENV_FILE.is_file():
        return
    with ENV_FILE.open(encoding=ENV_ENCODING) as stream:
        for binding in parse_stream(stream):
            if binding.key and (match := _UNQUOTED_COMMENT.match(binding.original.string.strip())):
                yield binding.key.upper(), match["comment"]


def _export_library_variables(file_values: dict[str, str]) -> None:
    """Copy proxy, Hub and certificate variables from `.env` to the environment, which takes precedence."""
    defined_names = {name.upper() for name, value in os.environ.items() if value}
    for name, value in file_values.items():
        if _LIBRARY_VARIABLE.fullmatch(name) and name.upper() not in defined_names:
            os.environ[name] = value
    for name, value in os.environ.items():
        if value and _PROXY_VARIABLE.fullmatch(name):
            # curl's conventions, which the HTTP clients reject: no scheme means HTTP, and socks:// means SOCKS5.
            os.environ[name] = re.sub(r"^socks://", "socks5://", value) if "://" in value else f"http://{value}"


def _check_variable_names(names: Iterable[str]) -> None:
    known_names = set(map(get_variable_name, Settings.model_fields))
    for name in sorted({name.upper() for name in names if name.upper().startswith(ENV_PREFIX)} - known_names):
        similarity, nearest_name = max((_compare_names(name, known_name), known_name) for known_name in known_names)
        message = f"{name} is not a setting. The nearest one is {nearest_name}."
        if similarity >= _MIN_TYPO_SIMILARITY:
            raise ConfigurationError(f"{message} Correct the name in .env or in the environment.")
        print(f"askwell: {message}", file=sys.stderr)


def _compare_names(name: str, other_name: str) -> float:
    return SequenceMatcher(None, name.removeprefix(ENV_PREFIX), other_name.removeprefix(ENV_PREFIX)).ratio()
