"""A question that differs from a stored one in a decisive term is offered, and not answered."""

import pytest

from tests.engine.conftest import Bot

FAQ = [
    "Is there a ferry to Oslo?",
    "Can I bring a bicycle on board?",
    "Do children under 12 travel free?",
    "Can I rebook within 30 days?",
    "What does signal QX-17 mean?",
    "What does signal QX-71 mean?",
    "How do I move a booking from Friday to Sunday?",
    "How do I enable delay alerts?",
    "Is the Voyager pass refundable?",
    "Where is the ticket office?",
    "How do I print a receipt?",
    "What is the estimated time of arrival?",
    "What does crash 0x80041234 mean?",
    "青岛码头怎么走？",
    "大连码头怎么走？",
    "二等舱有早餐吗？",
    "登船前可以改签吗？",
    "怎么把船票换成代金券？",
    "5天内可以退票吗？",
    "怎么申请保险？",
    "支持C#的接口吗？",
]


@pytest.fixture(scope="module", params=["auto", "none"])
def bot(request, tmp_path_factory):
    """One FAQ for each language, so that `auto` selects each encoder."""
    faqs = {True: [], False: []}
    for index, question in enumerate(FAQ):
        faqs[question.isascii()].append((question, f"#{index}"))
    bots = {key: Bot(tmp_path_factory.mktemp("bot"), faq, encoder=request.param) for key, faq in faqs.items()}
    return lambda question: bots[question.isascii()].ask(question)


@pytest.mark.parametrize(
    ("question", "kind", "stored_question"),
    [
        ("is there a ferry to bergen", "subject", "Is there a ferry to Oslo?"),
        ("can I bring a dog on board", "subject", "Can I bring a bicycle on board?"),
        ("do children over 12 travel free", "opposite", "Do children under 12 travel free?"),
        ("do children under sixteen travel free", "number", "Do children under 12 travel free?"),
        ("can I rebook within 30 weeks", "unit", "Can I rebook within 30 days?"),
        ("what does signal QZ-17 mean", "code", "What does signal QX-17 mean?"),
        ("what does signal QX-17B mean", "code", "What does signal QX-17 mean?"),
        ("what does crash 0x80049999 mean", "number", "What does crash 0x80041234 mean?"),
        ("what does the signal mean", "ambiguous", "What does signal QX-71 mean?"),
        ("what does the signal thing mean", "ambiguous", "What does signal QX-71 mean?"),
        ("move a booking from Sunday to Friday", "direction", "How do I move a booking from Friday to Sunday?"),
        ("how do I turn off delay alerts", "opposite", "How do I enable delay alerts?"),
        ("I don't want to print a receipt", "negation", "How do I print a receipt?"),
        ("is the Voyager Gold pass refundable", "variant", "Is the Voyager pass refundable?"),
        ("how much is the ticket office", "question type", "Where is the ticket office?"),
        ("烟台码头怎么走", "subject", "青岛码头怎么走？"),
        ("码头怎么走", "ambiguous", "大连码头怎么走？"),
        ("三等舱有早餐吗", "number", "二等舱有早餐吗？"),
        ("登船后可以改签吗", "opposite", "登船前可以改签吗？"),
        ("怎么把代金券换成船票", "direction", "怎么把船票换成代金券？"),
        ("5个月内可以退票吗", "unit", "5天内可以退票吗？"),
        ("我不想申请保险", "negation", "怎么申请保险？"),
        ("支持C的接口吗", "subject", "支持C#的接口吗？"),
    ],
)
def test_conflicting_question_is_offered_and_not_answered(bot, question, kind, stored_question):
    result = bot(question)
    assert (result.outcome, result.confidence.conflict.kind) == ("fallback", kind)
    assert result.keyword_confidence < 0.7
    assert stored_question in [suggestion.title for suggestion in result.suggestions]


@pytest.mark.parametrize(
    ("question", "stored_question"),
    [
        ("Hello team, sorry to ask but is there a ferry to Oslo? Thanks, Ada", "Is there a ferry to Oslo?"),
        ("@purser where is the ticket office", "Where is the ticket office?"),
        ("2027-02-01 09:15:02 booking 5521987: how do I print a receipt", "How do I print a receipt?"),
        ("We sail with my aunt in June. Can I bring a bike on board? Mine folds.", "Can I bring a bicycle on board?"),
        ("do kids under twelve travel free", "Do children under 12 travel free?"),
        ("move a booking to Sunday from Friday", "How do I move a booking from Friday to Sunday?"),
        ("how do I print a reciept", "How do I print a receipt?"),
        ("what does qx17 mean", "What does signal QX-17 mean?"),
        ("您好，想请教一下怎么申请保险，谢谢", "怎么申请保险？"),
        ("我带着老人和孩子出门，大连码头怎么走？", "大连码头怎么走？"),
        ("2等舱有早餐吗", "二等舱有早餐吗？"),
        ("五天内可以退票吗", "5天内可以退票吗？"),
        ("怎么申请baoxian", "怎么申请保险？"),
        ("怎么申请宝险", "怎么申请保险？"),
    ],
)
def test_harmless_difference_is_answered(bot, question, stored_question):
    result = bot(question)
    assert (result.outcome, result.title, result.question) == ("answered", stored_question, question)


def test_question_after_a_narrated_stored_question_is_not_answered(bot):
    assert bot("I printed a receipt yesterday. Where is the elevator?").outcome == "fallback"


def test_question_with_two_answers_offers_both(create_bot):
    bot = create_bot([("When do you open?", "At nine."), ("Where do I park?", "Behind.")], encoder="none")
    bot.import_rows([("question", "answer"), ("Hello, when do you open?", "At ten.")], "other.csv")
    bot.import_rows([("question", "answer"), ("When do you open?", "At eleven.")], "third.csv")
    result = bot.ask("when do you open")
    assert result.outcome == "fallback"
    assert {"At nine.", "At eleven."} <= {suggestion.answer for suggestion in result.suggestions}
