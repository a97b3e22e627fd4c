"""Word tokenization: jieba for Han, Snowball stemming for other scripts, and synonym replacement."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import Stemmer
import xxhash

from askwell.engine.text.normalization import TOKEN_PATTERN, canonicalize_token, fold_text
from askwell.engine.text.validation import detect_language
from askwell.engine.text.word_lists import NEGATIONS, STOP_WORDS

if TYPE_CHECKING:
    from askwell.engine.text.segmenter import Segmenter

_STEMMER = Stemmer.Stemmer("english")
_STEMMER_LOCK = threading.Lock()  # the stemmer is not thread-safe
_LATIN_WORD = re.compile("[a-z]{2,}")
_CAPITALIZED_WORD = re.compile(r"(?<=[\w,] )[a-z]?[A-Z][A-Za-z]+")
_NUMBER_OR_CODE = re.compile(r"\d|^[a-z]{1,2}[+-]$")  # "-5", "18+", and grades such as "o-"
_A_NOT_A_QUESTION = re.compile(r"(.)([不没])\1")  # 能不能 and 有没有 are interrogatives, not negations


class WordType:
    CONTENT, STOP, NEGATION, NUMBER, NAME = range(5)  # NAME is only for stored text, whose capitalization is reliable


class Word(NamedTuple):
    text: str
    stem: str
    key: int  # the stem's hash, so that indexes need no shared vocabulary
    word_type: int


@dataclass(frozen=True, slots=True)
class TokenizedText:
    text: str
    words: list[Word]
    spans: list[tuple[int, int]]  # each word's character offsets in `text`


def hash_text(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1


@lru_cache(maxsize=50_000)
def create_word(token: str) -> Word:
    text = canonicalize_token(token)
    with _STEMMER_LOCK:
        stem = _STEMMER.stemWord(text)
    return Word(text, stem, hash_text(stem), _classify_word(text))


def find_proper_names(text: str) -> frozenset[str]:
    """Return the words that are capitalized mid-sentence or, in Chinese text, written in the Latin script."""
    if detect_language(text) == "zh":
        return frozenset(_LATIN_WORD.findall(text.lower()))
    names = _CAPITALIZED_WORD.findall(text)
    is_title_case = 2 * len(names) > text.count(" ") + 1
    return frozenset() if is_title_case else frozenset(name.lower() for name in names)


def _classify_word(text: str) -> int:
    if text in STOP_WORDS:
        return WordType.STOP
    if text in NEGATIONS:
        return WordType.NEGATION
    return WordType.NUMBER if _NUMBER_OR_CODE.search(text) else WordType.CONTENT


class Lexicon:
    def __init__(self, terms: Mapping[str, str | None]) -> None:
        """`terms` maps each custom word to its replacement, or to None if it only extends the dictionary."""
        self._terms = {fold_text(word): fold_text(target) if target else None for word, target in terms.items()}
        self._synonyms = {
            tuple(word.stem for word in self.tokenize_text(text).words): replacement
            for text, replacement in self._terms.items()
            if replacement
        }
        self._max_synonym_length = max(map(len, self._synonyms), default=0)

    def replace_synonyms(self, folded_text: str) -> str:
        """Replace the longest match at each position, from left to right."""
        if not self._synonyms:
            return folded_text
        tokenized = self.tokenize_text(folded_text)
        stems = [word.stem for word in tokenized.words]
        parts, offset = [], 0
        for first, (start, _) in enumerate(tokenized.spans):
            for last in reversed(range(first, min(first + self._max_synonym_length, len(stems)))):
                if start >= offset and (replacement := self._synonyms.get(tuple(stems[first : last + 1]))):
                    parts.append(folded_text[offset:start] + replacement)
                    offset = tokenized.spans[last][1]
        return "".join(parts) + folded_text[offset:]

    def tokenize_text(self, text: str) -> TokenizedText:
        spans: list[tuple[int, int]] = []
        for match in TOKEN_PATTERN.finditer(text):
            if match["han"]:
                offset = match.start()
                spans += [(offset + start, offset + end) for start, end in self._segmenter.find_spans(match[0])]
            else:
                spans.append(match.span())
        words = [create_word(text[start:end]) for start, end in spans]
        for interrogative in () if text.isascii() else _A_NOT_A_QUESTION.finditer(text):
            for index, (start, end) in enumerate(spans):
                if start <= interrogative.start(2) < end:
                    words[index] = words[index]._replace(word_type=WordType.STOP)
        return TokenizedText(text, words, spans)

    def get_word_frequencies(self) -> Mapping[str, int]:
        """Return jieba's dictionary, which also maps every prefix of a word to 0."""
        return self._segmenter

    @cached_property
    def _segmenter(self) -> Segmenter:
        from askwell.engine.text.segmenter import Segmenter, get_default_segmenter  # English never needs jieba

        texts = [text for term in self._terms.items() for text in term if text]
        custom_words = [match[0] for text in texts for match in TOKEN_PATTERN.finditer(text) if match["han"]]
        segmenter = Segmenter() if custom_words else get_default_segmenter()
        for word in custom_words:
            segmenter.add_word(word)
        return segmenter
