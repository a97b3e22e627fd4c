"""Terms: the words of a question, with their part of speech and with numerals as digits."""

import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

from askwell.engine.text.dictionary import WordClass, get_lemma
from askwell.engine.text.numerals import CHINESE_NUMERAL, ENGLISH_NUMERALS, parse_chinese_numeral
from askwell.engine.text.tokenization import Lexicon, TokenizedText, Word, WordType, create_word
from askwell.engine.text.word_lists import (
    CHINESE_CLITICS,
    CHINESE_UNITS,
    DETERMINERS,
    FUNCTION_WORDS,
    STOP_WORDS,
    SUBJECT_PRONOUNS,
)

MAX_WORDS = 128  # bounds the quadratic cost of aligning two texts
_NUMERAL_WORD = re.compile(f"第?({CHINESE_NUMERAL.pattern})(.{{0,2}})")
# Tokenization drops this symbol, as in "c#的", and stored question keys depend on that.
SYMBOL_BEFORE_HAN = re.compile("(?<=[a-z])[#+-](?=[\u3400-\u9fff])")
_FIRST_HAN = "\u3400"
_THOUSANDS = re.compile(r",\d{3}(?!\d)")


class Tag(Enum):
    NOUN = auto()  # including names, symbols and unknown words
    VERB = auto()
    ADJECTIVE = auto()
    NUMBER = auto()
    NEGATION = auto()
    FUNCTION = auto()


_NON_CONTENT_TAGS = (Tag.FUNCTION, Tag.NEGATION)


class Term(NamedTuple):
    text: str
    stem: str  # digits, for a numeral
    key: int  # of the word that contains the term
    tag: Tag
    is_attached: bool = False  # to the previous term, directly or by a hyphen, as in "rt-420s"

    @property
    def is_content(self) -> bool:
        return self.tag not in _NON_CONTENT_TAGS

    @property
    def is_negation(self) -> bool:
        return self.tag == Tag.NEGATION

    @property
    def is_stop_word(self) -> bool:
        return self.text in STOP_WORDS

    @property
    def is_han(self) -> bool:
        return self.text >= _FIRST_HAN


_TAGS = {WordClass.VERB: Tag.VERB, WordClass.ADJECTIVE: Tag.ADJECTIVE, WordClass.ADVERB: Tag.FUNCTION}
_WORD_TYPE_TAGS = {WordType.STOP: Tag.FUNCTION, WordType.NEGATION: Tag.NEGATION, WordType.NUMBER: Tag.NUMBER}
_PERIOD = re.compile("每?[年月周天日]")
_START = Term(" ", "", 0, Tag.FUNCTION)


def extract_terms(lexicon: Lexicon, tokenized: TokenizedText) -> list[Term]:
    text, terms, previous_end = tokenized.text, [_START], 0
    for word, (start, end) in zip(tokenized.words[:MAX_WORDS], tokenized.spans, strict=False):
        previous, gap = terms[-1], text[previous_end:start]
        if previous.stem.isdigit() and _THOUSANDS.match(text, previous_end):
            terms[-1] = previous._replace(text=previous.text + word.text, stem=previous.stem + word.text)
        elif (value := ENGLISH_NUMERALS.get(word.text)) is not None:
            if 0 < value < 10 and ENGLISH_NUMERALS.get(previous.text, 0) >= 20:
                value += int(terms.pop().stem)
            terms.append(Term(word.text, str(value), word.key, Tag.NUMBER))
        elif word.word_type == WordType.CONTENT and word.text >= _FIRST_HAN:
            terms += _split_chinese_word(lexicon, word, previous)
        else:
            is_attached = previous is not _START and gap in ("", "-") and (previous.text + word.text).isascii()
            if is_attached and gap and previous.tag == Tag.FUNCTION and not previous.is_stop_word:
                terms[-1] = previous._replace(tag=Tag.ADJECTIVE)  # as in "off-peak"
            suffix = "" if text.isascii() else "".join(SYMBOL_BEFORE_HAN.findall(text, end - 1, end + 2))
            terms.append(Term(word.text + suffix, word.stem + suffix, word.key, _tag_word(word, previous), is_attached))
        previous_end = end
    return terms[1:]


def _split_chinese_word(lexicon: Lexicon, word: Word, previous: Term) -> list[Term]:
    """Separate a numeral from its unit, and an unknown word from a clitic that jieba joined to it."""
    text = word.text
    if numeral := _match_numeral(text):
        number = Term(numeral[1], str(parse_chinese_numeral(numeral[1])), word.key, Tag.NUMBER)
        return [number, Term(numeral[2], numeral[2], word.key, Tag.FUNCTION)] if numeral[2] else [number]
    if _PERIOD.fullmatch(text) and previous.tag != Tag.NUMBER and not previous.text.endswith(("几", "少")):
        return [Term(text, text, word.key, Tag.NOUN)]  # not a measure word, as in 年 / 假
    parts = [text]
    if len(text) > 1 and CHINESE_CLITICS & {text[0], text[-1]} and not lexicon.get_word_frequencies().get(text):
        parts = [text[:-1], text[-1]] if text[-1] in CHINESE_CLITICS else [text[0], text[1:]]
    return [
        Term(part, part, word.key, Tag.FUNCTION if part in CHINESE_CLITICS else _tag_word(create_word(part), previous))
        for part in parts
    ]


def _match_numeral(text: str) -> re.Match[str] | None:
    """Match a number with an optional unit. 一般 and 一直 are not numbers."""
    match = _NUMERAL_WORD.fullmatch(text)
    is_idiom = match and match[1] == "一" and match[2] not in ("", *CHINESE_UNITS) and get_lemma(text).synsets
    return None if is_idiom else match


def _tag_word(word: Word, previous: Term) -> Tag:
    if (previous.text, word.text) == ("or", "not"):
        return Tag.FUNCTION
    if word.word_type in _WORD_TYPE_TAGS:
        return _WORD_TYPE_TAGS[word.word_type]
    if word.text in FUNCTION_WORDS or unicodedata.category(word.text[0]) == "So":  # emoji
        return Tag.FUNCTION
    tag = _TAGS.get(get_lemma(word.stem).word_class, Tag.NOUN)
    if tag == Tag.VERB and previous.text in DETERMINERS:
        return Tag.NOUN
    return Tag.VERB if tag == Tag.NOUN and previous.text in SUBJECT_PRONOUNS else tag
