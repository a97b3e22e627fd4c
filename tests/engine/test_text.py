import random

import pytest

from askwell.engine.encoder.selection import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, select_encoder
from askwell.engine.errors import InvalidQuestionError
from askwell.engine.text.normalization import fold_text, normalize_text
from askwell.engine.text.tokenization import Lexicon, WordType
from askwell.engine.text.validation import validate_question


def tokenize_words(text, terms=None):
    lexicon = Lexicon(terms or {})
    return lexicon.tokenize_text(lexicon.replace_synonyms(fold_text(text))).words


@pytest.mark.parametrize(
    ("text", "other_text"),
    [
        ("ＶＩＰ２０２４价格？", "VIP 2024 价格"),
        ("怎麼修改密碼", "怎么修改密码?"),
        ("帳號 注销", "账号注销"),
        ("Don’t", "dont"),
    ],
)
def test_spelling_variants_normalize_equally(text, other_text):
    assert normalize_text(text) == normalize_text(other_text)


@pytest.mark.parametrize(
    ("text", "other_text"), [("C++", "C#"), ("1.5 kg", "15 kg"), ("$5", "€5"), ("👍", "👎"), ("不，要", "不要")]
)
def test_significant_symbols_are_kept(text, other_text):
    assert normalize_text(text) != normalize_text(other_text)


def test_word_spans_match_random_text():
    rng, lexicon = random.Random(0), Lexicon({"钱": "退款", "money back": "refund"})
    alphabet = [*"ab1.'+# 的钱密碼？\n\0\ud800👍é\u0301ßﬁ", "money back"]
    for _ in range(500):
        tokenized = lexicon.tokenize_text(fold_text("".join(rng.choices(alphabet, k=rng.randrange(12)))))
        substrings = [tokenized.text[start:end].replace("'", "") for start, end in tokenized.spans]
        assert substrings == [word.text for word in tokenized.words]


def test_synonyms_replace_only_complete_words_and_phrases():
    terms = {"money back": "refund", "钱": "款"}
    assert [word.stem for word in tokenize_words("Money back, 钱包", terms)] == ["refund", "钱包"]


def test_custom_words_are_not_segmented():
    assert "退款宝" not in [word.text for word in tokenize_words("退款宝怎么用")]
    assert "退款宝" in [word.text for word in tokenize_words("退款宝怎么用", {"退款宝": None})]


def test_a_not_a_question_is_not_a_negation():
    assert WordType.NEGATION in [word.word_type for word in tokenize_words("不能退款")]
    assert WordType.NEGATION not in [word.word_type for word in tokenize_words("能不能退款，要不要发票")]


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ("啊" * 40_000, "too long"), ("\x89PNG\0\0\x1a", "not text")]
)
def test_invalid_question_raises(text, cause):
    with pytest.raises(InvalidQuestionError, match=cause):
        validate_question(text)


def test_english_encoder_is_selected_only_for_an_english_faq(english_faq, example_faq):
    assert select_encoder([question for question, _ in english_faq]) == ENGLISH_ENCODER
    assert select_encoder([question for question, _ in example_faq]) == MULTILINGUAL_ENCODER
    assert (
        select_encoder(["Was ist ein Konto?", "Wie kann ich bezahlen?", "Wann kommt mein Paket an?"])
        == MULTILINGUAL_ENCODER
    )
