"""Answers to difficult questions, with default settings."""

import pytest

from askwell.engine.knowledge.editing import upsert_entry


def get_returned_answers(result):
    return {result.answer} if result.answer else {candidate.answer for candidate in result.suggestions}


@pytest.fixture(params=["isolated", "with distractors"])
def create_case_bot(request, create_bot, english_faq):
    """Run a case's rows both as the entire FAQ and as part of a larger one."""
    others = [pair for pair in english_faq if "email" not in pair[0]] if request.param == "with distractors" else []
    return lambda *rows: create_bot([*rows, *others])


@pytest.mark.parametrize("question", ["who won the match?", "昨天的球赛谁赢了", "👍👍", "?!", "is the", "的"])
def test_off_topic_question_gets_no_answer_or_suggestion(trained_bot, create_bot, english_faq, question):
    for bot in (trained_bot, create_bot(english_faq)):
        assert not get_returned_answers(bot.ask(question))


def test_number_in_answer_text_does_not_match(create_case_bot):
    bot = create_case_bot(("How do I reset the device?", "1. Open settings 2. Tap reset"))
    assert bot.ask("how can I reset the device").answer == "1. Open settings 2. Tap reset"
    assert bot.ask("can I bring 2 dogs?").outcome == "fallback"


def test_incomplete_question_gets_suggestions(create_case_bot):
    result = create_case_bot(("change my email", "email"), ("change my address", "address")).ask("change my")
    assert result.outcome == "fallback"
    assert get_returned_answers(result) >= {"email", "address"}


def test_incomplete_question_gets_suggestions_without_encoder(create_bot):
    result = create_bot([("change my email", "email"), ("change my address", "address")], encoder="none").ask(
        "change my"
    )
    assert {candidate.answer: candidate.score for candidate in result.suggestions} == {"email": 0.3, "address": 0.3}


def test_negated_question_does_not_get_the_enable_answer(create_case_bot, trained_bot):
    result = create_case_bot(("怎么开启自动续费", "on"), ("怎么关闭自动续费", "off")).ask("我不想自动续费了")
    assert result.answer != "on"
    assert "off" in get_returned_answers(result)
    assert "开启" not in (trained_bot.ask("我不想自动续费了").answer or "")


@pytest.mark.parametrize(
    ("stored_question", "question"),
    [
        ("How do I enable two-factor login?", "How do I disable two-factor login?"),
        ("How do I turn on dark mode?", "how do I turn dark mode off"),
        ("怎么绑定银行卡", "怎么解绑银行卡"),
        ("How much is the iPhone 15?", "How much is the iPhone 14?"),
        ("What does error E102 mean?", "What does error E201 mean?"),
        ("Can I collect with a receipt?", "Can I collect without a receipt?"),
        ("Does it work with Slack?", "Does it work with Discord?"),
        ("Is there an Android app?", "Is there a Windows app?"),
    ],
)
def test_contradicting_question_does_not_get_the_stored_answer(create_case_bot, stored_question, question):
    bot = create_case_bot((stored_question, "stored_question answer"))
    paraphrase = f"{stored_question} please" if stored_question.isascii() else f"请问{stored_question}"
    assert bot.ask(paraphrase).answer == "stored_question answer"
    assert bot.ask(question).answer != "stored_question answer"


@pytest.mark.parametrize(
    ("stored_question", "question"),
    [("reset username", "reset usrname"), ("积分兑换", "积份 兑换"), ("怎么领优惠券", "怎么领优慧卷")],
)
def test_typo_is_answered_or_suggested(create_case_bot, stored_question, question):
    assert "this" in get_returned_answers(create_case_bot((stored_question, "this")).ask(question))


@pytest.mark.parametrize(
    ("stored_question", "question"), [("reset password", "reset pasword"), ("账号注销", "帐号 注销")]
)
def test_typo_in_two_row_faq_is_answered_or_suggested(create_bot, stored_question, question):
    assert "this" in get_returned_answers(
        create_bot([(stored_question, "this"), ("opening hours", "that")]).ask(question)
    )


@pytest.mark.parametrize(
    ("stored_question", "question"),
    [("怎么修改密码", "怎麼修改密碼"), ("VIP 2024 价格", "ＶＩＰ２０２４价格？"), ("👍", "👍")],
)
def test_normalized_match_has_score_and_confidence_one(create_bot, stored_question, question):
    result = create_bot([(stored_question, "this")], encoder="none").ask(question)
    assert (result.answer, result.score, result.keyword_confidence) == ("this", 1, 1)


def test_result_is_deterministic_across_calls_and_restarts(trained_bot):
    results = [trained_bot.ask("when do I get my parcel") for _ in range(5)]
    assert results == [trained_bot.open_engine().ask("when do I get my parcel")] * 5
    assert results[0].mean_prob is not None


@pytest.mark.parametrize(
    "rows",
    [
        ["how do I pay"],
        ["how do I pay", "how do I get a refund"],
        ["how do I log in", "how do I log out"],
        ["when do you ship", "where do you ship"],
    ],
)
def test_similar_rows_get_their_own_answers(create_bot, rows):
    bot = create_bot([(question, f"Answer {index}.") for index, question in enumerate(rows)])
    for index, question in enumerate(rows):
        assert bot.ask(question).answer == f"Answer {index}."
        assert bot.ask(f"{question} please").answer == f"Answer {index}."


def test_empty_faq_and_punctuation_only_question_fall_back(create_bot):
    for bot in (create_bot([]), create_bot([("???", "what")], encoder="none")):
        assert [bot.ask(question).outcome for question in ("???", "hello there")] == ["fallback"] * 2


def test_upsert_replaces_the_answer_immediately(create_bot):
    bot = create_bot([], encoder="none")
    for hours in ("9-5", "9-6"):
        upsert_entry(bot.database, "hours?", hours, author="terminal")
        assert bot.ask("hours").answer == hours


def test_last_question_of_long_message_is_answered(trained_bot):
    story = "Hi there! My sister recommended your shop on a hike in Norway last summer. Do you ship to other countries?"
    assert trained_bot.ask(story).answer == "Yes, to 40 countries. The checkout lists them."


def test_english_faq_answers_chinese_questions(create_bot, english_faq):
    bot = create_bot(english_faq)
    assert "Reset password" in bot.ask("我忘记密码了怎么办").answer
    assert bot.ask("今天天气怎么样").outcome == "fallback"


@pytest.mark.parametrize(
    ("question", "expected"), [("what does shipping cost", "Shipping costs"), ("运费多少钱", "运费 5")]
)
def test_translated_entry_is_answered_in_the_query_language(trained_bot, question, expected):
    result = trained_bot.ask(question)
    assert result.answer.startswith(expected)
    assert sum("5" in candidate.answer and "50" in candidate.answer for candidate in result.candidates) == 1


def test_counter_example_excludes_similar_questions(create_bot, english_faq):
    bot, question = create_bot(english_faq), "how can I reset my wifi password"
    bot.import_rows([("question", "answer", "反例问题"), ("Reset the PIN", "PIN", "")], "pin.csv")
    assert "Reset password" in bot.ask(question).best_candidate.answer
    bot.import_rows([("question", "answer", "反例问题"), (*english_faq[0], "How do I reset my wifi password?")])
    assert not any("Reset password" in answer for answer in get_returned_answers(bot.ask(question)))
    assert "Reset password" in bot.ask("how can I reset my password").answer
