"""Text normalization for matching. Stored text is never changed."""

import unicodedata
from functools import cache, lru_cache

import opencc
import regex

from askwell.engine.text.validation import replace_invalid_characters

# Variants that OpenCC does not unify, the curly apostrophe, and typographic minus signs.
_VARIANTS = str.maketrans("帐著妳’−–", "账着你'--")

# Punctuation is dropped, except where it changes the meaning: "1.5", "-5", "<5", "18+", "c++", "O-", "$" and emoji.
_SIGN = r"(?:(?:(?<![[\p{L}\d\-]--\p{Han}])|(?<=\b(?:utc|gmt)))[\-+±])"  # not the hyphen of "9-5" or "covid-19"
_COMPARISON = r"(?:(?<![\-=])[<>]=?|[≤≥≠])"  # not the arrow "->"
TOKEN_PATTERN = regex.compile(
    r"(?V1)(?P<han>\p{Han}+)"
    rf"|(?:(?:{_COMPARISON} ?{_SIGN}?|{_SIGN})\p{{Sc}}?)?\d+(?:\.\d+)*(?:\+(?! ?\d))?"
    r"|\b[a-z]{1,2}-(?![\w>\-])"
    r"|(?P<letter>[\p{L}--\p{Han}])(?:'?[[\p{L}\p{M}]--[\p{Han}\ufe0f]])*(?:\+\+|[+#](?!\w))?"
    rf"|{_COMPARISON}|[\p{{Sc}}\p{{So}}%]"
)
_SPACE_BETWEEN_HAN = regex.compile(r"(?<=\p{Han}) (?=\p{Han})")


@cache
def _get_simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def fold_text(text: str) -> str:
    """Fold character width, case and traditional Chinese. Keep punctuation, which the encoder uses."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", replace_invalid_characters(text))
        text = _get_simplifier().convert(text).translate(_VARIANTS)
    return " ".join(text.casefold().split())


def canonicalize_token(token: str) -> str:
    """Give "don't" and "dont" one spelling, and "<= 5" and "≤5" another."""
    if token.isalnum():
        return token
    return token.replace("'", "").replace(" ", "").replace("<=", "≤").replace(">=", "≥")


@lru_cache(maxsize=16)  # answering one question normalizes it up to three times
def strip_punctuation(folded: str) -> str:
    # A space between Han characters is insignificant, but a comma is not: 不，要退款 is not 不要退款.
    text = folded if folded.isascii() else _SPACE_BETWEEN_HAN.sub("", folded)
    return " ".join([canonicalize_token(match[0]) for match in TOKEN_PATTERN.finditer(text)])


def normalize_text(text: str) -> str:
    """Return the canonical form, by which questions are compared for equality."""
    return strip_punctuation(fold_text(text))
