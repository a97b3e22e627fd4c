"""Parsing numbers that are written as words."""

import re

_ENGLISH_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
ENGLISH_NUMERALS = {word: value for value, word in enumerate(_ENGLISH_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_ENGLISH_TENS.split(), 2)
}
_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"两": 2}
_MULTIPLIERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
CHINESE_NUMERAL = re.compile("[一二两三四五六七八九十][零一二两三四五六七八九十百千万]{0,15}")


def parse_chinese_numeral(text: str) -> int:
    """Parse a match of `CHINESE_NUMERAL`: positional (二零二四), multiplicative (二十四) or abbreviated (一万五)."""
    total = section = digits = 0
    for character in text:
        if character in _DIGITS:
            digits = 10 * digits + _DIGITS[character]
        elif character == "万":
            total, section, digits = (total + section + digits) * 10_000, 0, 0
        else:
            section, digits = section + (digits or 1) * _MULTIPLIERS[character], 0
    if len(text) > 1 and text[-2] in _MULTIPLIERS:
        digits *= _MULTIPLIERS[text[-2]] // 10
    return total + section + digits
