"""Rendering a cell's value with its Excel number format."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from xlfmt import format_value
from xlrd.formatting import std_format_strings

type CellValue = str | bool | int | float | date | time | timedelta

GENERAL = "General"
UNKNOWN_FORMAT = "[unknown]"
_ISO_DATE = "yyyy-mm-dd"
_MAX_EXACT_INTEGER = 1e15  # Excel keeps 15 significant digits

# Formats that a workbook names by id alone (ECMA-376, 18.8.30). The East Asian ids take their zh-CN codes.
_BUILT_IN_FORMATS: dict[int, str] = {
    **std_format_strings,
    14: _ISO_DATE,  # 14 and 22 follow the viewer's regional settings, which the file does not store
    22: f"{_ISO_DATE} hh:mm",
    **dict.fromkeys((27, 36, 50, 52, 57), 'yyyy"年"m"月"'),
    **dict.fromkeys((28, 29, 51, 53, 54, 58), 'm"月"d"日"'),
    30: "m-d-yy",
    31: 'yyyy"年"m"月"d"日"',
    32: 'h"时"mm"分"',
    33: 'h"时"mm"分"ss"秒"',
}

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|s\.0+|上午/下午|.', re.IGNORECASE | re.DOTALL)
_SUPPORTED_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|general|am/pm|a/p|e[+-]|s\.0+|[ymdhs]|[^a-z"\[]'
    r"|\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+|[<>=]+-?[\d.]+|hh?|mm?|ss?)\]",
    re.IGNORECASE | re.DOTALL,
)
_CURRENCY_AND_LOCALE = re.compile(r"\[\$(?P<symbol>[^-\]]*)(?:-(?P<locale>[^\]]*))?\]")
_SYSTEM_DATE_LOCALE = re.compile(r"\[\$-(f800|x-sysdate)\]", re.IGNORECASE)
_ENGLISH_LOCALE = re.compile(r"[0-9a-f]*09|en(-\w+)?|f400|x-systime", re.IGNORECASE)
_WESTERN_LOCALE = re.compile(r"0*1?[0-9a-f]{1,4}|[a-z]+(-\w+)*", re.IGNORECASE)  # Gregorian calendar, ASCII digits
_TRANSLATED_NAMES = re.compile(r"mmm|ddd|am/pm", re.IGNORECASE)
_DATE_PART = re.compile(r"[ymdhs]|s\.0+|\[(hh?|mm?|ss?)\]", re.IGNORECASE)
# xlfmt renders these incorrectly: a second decimal point, a literal slash, and the sign after a condition.
_UNSUPPORTED_NUMBER = re.compile(r'\.[\d#?,]*\.|[0#?]("/"|\\/)|/0')
_UNRELIABLE_SIGN = re.compile(r"\[[<>=]|;.*general", re.IGNORECASE)


def get_format_code(format_id: int, custom_formats: Mapping[int, str]) -> str:
    return custom_formats.get(format_id) or _BUILT_IN_FORMATS.get(format_id, UNKNOWN_FORMAT)


def is_plain_format(format_code: str) -> bool:
    return format_code.lower() in ("general", "@")


def render_general(value: CellValue) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # A phone or order number keeps all its digits, although a narrow column shows it with an exponent.
        is_exact = value.is_integer() and abs(value) < _MAX_EXACT_INTEGER
        return str(int(value)) if is_exact else str(format_value(value, GENERAL))
    return str(value)


@lru_cache(maxsize=4096, typed=True)
def render_value(value: CellValue, format_code: str) -> str | None:
    """Return the displayed text of `value`, or None if `format_code` is unsupported or hides the value."""
    if isinstance(value, bool) or (isinstance(value, str) and "@" not in format_code and ";" not in format_code):
        return render_general(value)
    supported_code = _translate_format(format_code)
    if supported_code is None:
        return value if isinstance(value, str) and format_code.endswith(";@") else None
    if isinstance(value, int | float) and value < 0 and _UNRELIABLE_SIGN.search(supported_code):
        return None
    if isinstance(value, datetime | time | timedelta):
        value = _truncate_time(value, format_code)
    try:
        text = format_value(value / timedelta(days=1) if isinstance(value, timedelta) else value, supported_code)
    except ArithmeticError, ValueError:
        return None
    is_overflow = not isinstance(value, str) and text.startswith("###")
    return None if is_overflow else text.strip() or None


def _truncate_time(value: datetime | time | timedelta, format_code: str) -> datetime | time | timedelta:
    """Excel shows 9:59:45 as 9:59, where xlfmt would round up."""
    parts = {token.strip("[")[0].lower() for token in _TOKEN.findall(format_code) if _DATE_PART.fullmatch(token)}
    if "s" in parts:
        return value
    if isinstance(value, timedelta):
        return value - value % timedelta(minutes=1 if "m" in parts else 60)
    return value.replace(minute=value.minute if "m" in parts else 0, second=0, microsecond=0)


@lru_cache(maxsize=1024)
def _translate_format(format_code: str) -> str | None:
    """Translate `format_code` to the subset that xlfmt renders correctly, or return None. xlfmt accepts any code."""
    if _SYSTEM_DATE_LOCALE.match(format_code):
        return _ISO_DATE
    tokens = _TOKEN.findall(format_code)
    is_date = any(map(_DATE_PART.fullmatch, tokens))
    if not is_date and _UNSUPPORTED_NUMBER.search(format_code):
        return None
    translated = []
    for token in tokens:
        if tag := _CURRENCY_AND_LOCALE.fullmatch(token):
            if tag["locale"] and not _is_supported_locale(tag["locale"], format_code):
                return None
            translated.append(f'"{tag["symbol"]}"' if tag["symbol"] else "")
        elif _SUPPORTED_TOKEN.fullmatch(token):
            translated.append('"."' if is_date and token == "." else token)  # xlfmt drops a bare period in a date
        else:
            return None
    return "".join(translated)


def _is_supported_locale(locale: str, format_code: str) -> bool:
    has_english_names = _ENGLISH_LOCALE.fullmatch(locale) or not _TRANSLATED_NAMES.search(format_code)
    return bool(_WESTERN_LOCALE.fullmatch(locale) and has_english_names)
