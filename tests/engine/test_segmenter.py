import random

import pytest

from askwell.engine.text.segmenter import Segmenter, jieba


@pytest.fixture(scope="module")
def reference():
    """jieba with its whole dictionary."""
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def test_frequencies_equal_jiebas(reference):
    segmenter = Segmenter()
    assert segmenter["密码"] == reference.FREQ["密码"]
    assert "退货" in segmenter
    assert "码密码" not in segmenter
    assert segmenter._tokenizer.total == reference.total
    assert len(segmenter) == len(reference.FREQ)
    assert segmenter._frequencies == reference.FREQ


def test_random_texts_are_segmented_as_with_the_whole_dictionary(reference):
    rng, words, segmenter = random.Random(0), list(reference.FREQ), Segmenter()
    for _ in range(200):
        text = "".join(rng.choices(words, k=5))
        assert segmenter.find_spans(text) == [(start, end) for _, start, end in reference.tokenize(text)]


def test_custom_word_is_kept_whole_and_private():
    segmenter = Segmenter()
    segmenter.add_word("云闪付款")
    assert segmenter.find_spans("开通云闪付款") == [(0, 2), (2, 6)]
    assert "云闪付款" not in Segmenter()
