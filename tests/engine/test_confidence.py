import random

import pytest

from askwell.engine.knowledge.editing import delete_entry, update_answer, upsert_entry

FIVE_ROWS = [
    ("shop refund parcel invoice", "A"),
    ("shop hours", "B"),
    ("shop address", "C"),
    ("shop phone", "D"),
    ("gift card", "E"),
]


@pytest.mark.parametrize(
    ("question", "expected"),
    [("refund parcel invoice zebra", 0.75), ("shop refund zebra", 0.5), ("shop parcel refund", 1.0)],
)
def test_exact_confidence_matches_the_published_formula(create_bot, question, expected):
    result = create_bot(FIVE_ROWS, encoder="none", keywords="exact").ask(question)
    assert result.best_candidate.answer == "A"
    assert result.keyword_confidence == result.confidence.exact == expected


def test_exact_confidence_without_hits_is_the_common_word_ratio(create_bot):
    assert create_bot(FIVE_ROWS, encoder="none").ask("shop zebra yak emu").confidence.exact == 0.25


def test_soft_confidence_weights_words_by_idf(create_bot):
    result = create_bot(FIVE_ROWS, encoder="none").ask("shop refund zebra")
    shop, refund, zebra = 0.747214, 1.466337, 2.397895  # ln(1 + 5 / (a + 0.5)) for a = 4, 1 and 0
    assert result.confidence.soft == pytest.approx((shop + refund) / (shop + refund + zebra))
    assert result.confidence.missed_keywords == ("zebra",)


def test_synonym_gets_credit_only_in_soft_confidence(trained_bot):
    result = trained_bot.ask("I lost my password")
    assert result.outcome == "answered"
    assert result.confidence.missed_keywords == ("lost",)
    assert result.confidence.soft > result.confidence.exact


def test_confidence_after_edits_equals_that_of_a_rebuilt_index(create_bot):
    rows = [(f"shop item{'abcdefghij'[index % 10]} {index}", f"answer {index}") for index in range(60)]
    bot = create_bot(rows, encoder="none")
    upsert_entry(bot.database, "gift itemb wrap", "wrapped", author="terminal")
    update_answer(bot.database, 2, "changed", author="terminal")
    delete_entry(bot.database, 12, author="terminal")
    questions = ["shop itemb 1 gift", "gift wrap zebra", "itemb 21 11"]
    incremental_confidences = [bot.ask(question).confidence for question in questions]
    assert len(list(bot.derived_directory.glob("index-*-*1-*"))) == 1  # still the index of the first revision
    bot.derived_directory.rename(bot.directory / "old")
    assert [
        bot.open_engine(encoder="none").ask(question).confidence for question in questions
    ] == incremental_confidences


@pytest.mark.parametrize("keywords", ["soft", "exact"])
@pytest.mark.parametrize("generation", ["checked", "open"])
@pytest.mark.parametrize("min_score", [0, 0.99])
def test_result_below_min_confidence_is_always_a_fallback(trained_bot, example_faq, keywords, generation, min_score):
    engine = trained_bot.open_engine(keywords=keywords, generation=generation, min_score=min_score)
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        question = rng.choice(example_faq)[0][: rng.randrange(4, 30)] + rng.choice(["", " zebra", " 大象在跳舞", " my"])
        result = engine.ask(question)
        outcomes.add(result.outcome)
        assert result.keyword_confidence >= 0.7 or (result.outcome, result.answer) == ("fallback", None)
    assert "fallback" in outcomes
    assert len(outcomes) > 1
