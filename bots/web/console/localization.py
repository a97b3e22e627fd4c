"""The console's two languages. `locales/PAGE.toml` and `locales/common.toml` map English texts to Chinese."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from askwell.bots.formatting.translation import translate_text
from askwell.engine.text.validation import Language

COMMON_CATALOG = "common"
LANGUAGES: dict[str, Language] = {"en": "en", "zh": "zh"}
_LANGUAGE_RANGE = re.compile(r"(?:^|,)\s*(en|zh)\b[^,;]*(?:;\s*q=([01](?:\.\d{0,3})?))?")


@dataclass(frozen=True)
class Translator:
    language: Language
    page: str

    def translate(self, text: str, /, **values: object) -> str:
        """`text` is a literal, with a `{name}` field for each of `values`."""
        if self.language == "zh":
            text = load_page_catalog(self.page).get(text, text)
        return text.format(**values)

    def translate_count(self, count: int, singular: str, plural: str, /, **values: object) -> str:
        """Both forms may have a `{count}` field. The catalog has only `plural`."""
        text = singular if count == 1 and self.language == "en" else plural
        return self.translate(text, count=f"{count:,}", **values)

    def translate_message(self, message: str) -> str:
        """Translate a service's rendered message, such as an error or a change summary, as the chat does."""
        return translate_text(message, self.language)


@cache
def load_page_catalog(page: str) -> dict[str, str]:
    path = files("askwell.bots.web.console").joinpath("locales", f"{page}.toml")
    catalog: dict[str, str] = tomllib.loads(path.read_text(encoding="utf-8"))
    return catalog if page == COMMON_CATALOG else load_page_catalog(COMMON_CATALOG) | catalog


def negotiate_language(accept_language: str) -> Language:
    ranges = [(name, float(weight or 1)) for name, weight in _LANGUAGE_RANGE.findall(accept_language.lower())]
    name, weight = max(ranges, key=lambda item: item[1], default=("en", 1))
    return LANGUAGES[name] if weight else "en"
