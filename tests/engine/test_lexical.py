"""The dictionary, and the parsers that prepare a question for comparison."""

import gzip
import random

import pytest

from askwell.engine.comparison.comparison import Comparison
from askwell.engine.comparison.conflicts import find_conflict
from askwell.engine.comparison.term_alignment import align_terms
from askwell.engine.text.boilerplate import remove_courtesies, remove_identifiers, split_clauses
from askwell.engine.text.dictionary import DICTIONARY_FILE, WordClass, get_characters, get_lemma, get_syllables
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.numerals import parse_chinese_numeral
from askwell.engine.text.terms import extract_terms
from askwell.engine.text.tokenization import Lexicon

LEXICON = Lexicon({})
FRAGMENTS = """from to not no over under twenty one 5 1,000 -3 $ rt-4s c# off-peak when cancel card Oslo 👍 , ? . é
    hi thanks @bot 到 不 一 二十 个 天 的 前 后 开 关 转成 北京 银行卡 最多 请问 不满 fapiao""".split()  # noqa: SIM905


def parse_terms(text):
    return extract_terms(LEXICON, LEXICON.tokenize_text(fold_text(text)))


def compare_texts(question, stored_question):
    terms, stored_terms = parse_terms(question), parse_terms(stored_question)
    stored_keys = {term.key for term in stored_terms}
    entry_keys = stored_keys & {term.key for term in terms}
    return Comparison(*align_terms(terms, stored_terms), entry_keys, stored_keys, set(), set(), set(), True, "")


def format_chinese_numeral(number):
    text, digits = "", str(number)
    for digit, unit in zip(digits, ["万", "千", "百", "十", ""][-len(digits) :], strict=True):
        if digit != "0":
            text += "零一二三四五六七八九"[int(digit)] + unit
        elif not text.endswith("零"):
            text += "零"
    return text.rstrip("零")


def test_chinese_numerals_round_trip():
    assert parse_chinese_numeral("二零二四") == 2024
    rng = random.Random(0)
    for number in [*range(1, 120), *(rng.randrange(1, 100_000) for _ in range(500))]:
        assert parse_chinese_numeral(format_chinese_numeral(number)) == number


@pytest.mark.parametrize(
    ("text", "expected"),
    [("十二", 12), ("两百", 200), ("一万五", 15_000), ("forty-two", 42), ("12,500", 12_500)],
)
def test_numeral_becomes_one_term_of_digits(text, expected):
    assert [term.stem for term in parse_terms(text)] == [str(expected)]


def test_binary_search_finds_every_sampled_word():
    records = [line.split("\t") for line in gzip.decompress(DICTIONARY_FILE.read_bytes()).decode().splitlines()]
    words = [record for record in records if record[0][0] not in "#@"]
    for key, word_class, synsets in [words[0], words[-1], *random.Random(0).sample(words, 500)]:
        assert (get_lemma(key).word_class, get_lemma(key).synsets) == (word_class, set(synsets.split()))
    assert {get_lemma(key).word_class for key in ("", "!", "zzzzq", "\U0010ffff")} == {WordClass.UNKNOWN}


def test_dictionary_relates_words_in_and_across_languages():
    assert get_lemma("kid").is_synonym_of(get_lemma("children"))
    assert get_lemma("密码").is_synonym_of(get_lemma("password"))
    assert get_lemma("public").is_antonym_of(get_lemma("privat"))
    assert not get_lemma("teacher").is_related_to(get_lemma("student"))
    assert "hang" in get_syllables("行")
    assert "行" in get_characters("xing")


@pytest.mark.parametrize(
    ("short", "full"), [("eta", "estimated time arrival"), ("config", "configuration"), ("wifi", "wi-fi")]
)
def test_abbreviation_links_in_both_directions(short, full):
    assert compare_texts(short, full).edit_count == compare_texts(full, short).edit_count == 0


@pytest.mark.parametrize("text", ["hello", "thanks!", "你好", "你好漂亮", "history of hiking", "what does @here do"])
def test_text_without_a_separate_courtesy_is_unchanged(text):
    assert remove_courtesies(text) == text


def test_only_unknown_identifiers_are_removed():
    assert remove_identifiers("order 884213 shows 500123 at 10:30", "500123".__eq__) == "order shows 500123 at 10:30"


def test_random_texts_never_fail_and_never_conflict_with_themselves():
    rng = random.Random(0)
    for _ in range(500):
        first, second = (rng.choice(["", " "]).join(rng.choices(FRAGMENTS, k=rng.randrange(1, 8))) for _ in range(2))
        find_conflict(compare_texts(first, second))
        assert find_conflict(compare_texts(first, first)) is None
        assert remove_identifiers(remove_courtesies(fold_text(first)), bool)
        assert all(clause in first for clause in split_clauses(first))
