"""Reading Chinese words that are typed in pinyin, or with a homophone."""

import re
from collections.abc import Callable, Mapping

from askwell.engine.text.dictionary import get_characters, get_lemma, get_syllables
from askwell.engine.text.tokenization import create_word

_LATIN_WORD = re.compile(r"(?<![a-z\d'-])[a-z]{2,24}(?![a-z\d'-])")
_MAX_SYLLABLE_LENGTH = 6
_MAX_WORD_COUNT = 8
_MIN_FREQUENCY = 50  # in jieba's dictionary, for a word that is not in the FAQ


def is_homophone(first: str, second: str) -> bool:
    """Whether two words have the same toneless pinyin and differ in one character."""
    if len(first) != len(second) or len(first) < 2:
        return False
    differences = [pair for pair in zip(first, second, strict=True) if pair[0] != pair[1]]
    return len(differences) == 1 and not get_syllables(differences[0][0]).isdisjoint(get_syllables(differences[0][1]))


def convert_pinyin(text: str, get_frequencies: Callable[[], Mapping[str, int]], is_known: Callable[[str], bool]) -> str:
    """Replace pinyin words with Han characters. `is_known` tells whether the FAQ contains a word.

    `get_frequencies` returns jieba's dictionary, which also maps every prefix of a word to 0.
    """
    words = _LATIN_WORD.findall(text)
    if not 0 < len(words) <= _MAX_WORD_COUNT or (text.isascii() and not all(map(_is_pinyin, words))):
        return text
    replacements = {}
    for word in words:
        if _is_pinyin(word) and not is_known(word):
            frequencies = get_frequencies()
            ranked = [(is_known(each), frequencies[each], each) for each in _decode_word(word, frequencies)]
            is_in_faq, frequency, best = max(ranked, default=(False, 0, word))
            is_english = bool(get_lemma(create_word(word).stem).synsets)
            if is_in_faq or (frequency >= _MIN_FREQUENCY and not is_english):
                replacements[word] = best
    # A single syllable is too ambiguous, unless a longer word shows that the user types pinyin.
    if all(len(word) == 1 for word in replacements.values()):
        return text
    converted = _LATIN_WORD.sub(lambda match: replacements.get(match[0], match[0]), text)
    return re.sub(r"(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])", "", converted)


def _is_pinyin(letters: str) -> bool:
    ends = {0}
    for start in range(len(letters)):
        if start in ends:
            stops = range(start + 1, min(start + _MAX_SYLLABLE_LENGTH, len(letters)) + 1)
            ends.update(stop for stop in stops if get_characters(letters[start:stop]))
    return len(letters) in ends


def _decode_word(letters: str, frequencies: Mapping[str, int], prefix: str = "") -> list[str]:
    if not letters:
        return [prefix] if frequencies[prefix] else []
    return [
        word
        for length in range(1, min(_MAX_SYLLABLE_LENGTH, len(letters)) + 1)
        for character in get_characters(letters[:length])
        if prefix + character in frequencies
        for word in _decode_word(letters[length:], frequencies, prefix + character)
    ]
