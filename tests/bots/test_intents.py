"""The word patterns that recognize intents, questions and problem reports, and that split a message."""

import random

from askwell.bots.services.intents import detect_intent, parse_selection, strip_courtesies
from askwell.engine.text.utterances import MAX_QUESTIONS, is_question_or_problem, split_questions

TEXTS_BY_INTENT = {
    "human": ["I want to talk to a human", "can I speak with someone please?", "转人工", "有真人吗", "帮我联系客服"],
    "failure": ["That didn’t work", "nope, still broken. What should I do?", "none of these", "還是不行啊，怎么办"],
    "success": ["ok thanks that worked!", "it's working now", "that was helpful", "可以了，谢谢！"],
    "thanks": ["ok, thanks", "thank you very much for your help 🙏", "謝謝"],
    "greeting": ["Hi there!", "你好"],
    "acknowledgement": ["got it", "👍", "好的"],
    None: ["my printer doesn't work", "it works?", "not right now", "talk to a human resources rep", "有用吗", "???"],
}


def test_intent_must_cover_whole_message():
    expected = {text: intent for intent, texts in TEXTS_BY_INTENT.items() for text in texts}
    assert {text: detect_intent(text) for text in expected} == expected


def test_selection_is_parsed_as_index():
    expected = {"2": 1, "２.": 1, "the first one": 0, "option 3 please": 2, "第二个": 1, "the last one": -1}
    expected |= dict.fromkeys(["2 dogs", "one more thing", "一个月多少钱"])
    assert {text: parse_selection(text, option_count=3) for text in expected} == expected
    assert parse_selection("yes please", option_count=1) == 0


def test_only_separate_courtesies_are_stripped():
    assert strip_courtesies("Hello! How do I pay, by card? Thanks.") == "How do I pay, by card?"
    assert strip_courtesies("How do I say thank you") == "How do I say thank you"


def test_statements_are_not_questions_or_problems():
    statements = ["I just upgraded", "have a nice day", "will do", "I fixed the error", "我刚升级了", "怎么都行"]
    requests = ["is it down", "refund policy?", "the sync is stuck", "anyone know the port", "同步失败", "发票怎么开"]
    assert list(filter(is_question_or_problem, statements + requests)) == requests


def test_message_is_split_between_questions():
    for text, expected in {
        "Can I cancel my order and who won the match?": ["Can I cancel my order", "who won the match?"],
        "How do I pay? And how do I cancel?": ["How do I pay?", "how do I cancel?"],
        "How do I pay and do parcels ship abroad?": ["How do I pay", "do parcels ship abroad?"],
        "How do I install it? And on Windows?": ["How do I install it?", "And on Windows?"],
        "My card was declined. Also, where is my parcel?": ["My card was declined.", "where is my parcel?"],
        "1. How do I pay?\n2. Where is my parcel?": ["How do I pay?", "Where is my parcel?"],
        "怎么退款？另外怎么修改密码？": ["怎么退款？", "怎么修改密码？"],
        "退款多久到账，发票在哪里开": ["退款多久到账", "发票在哪里开"],
    }.items():
        assert split_questions(text) == expected


def test_single_question_is_not_split():
    for text in [
        "Can I cancel and do the return later?",
        "How and where can I apply?",
        "Why was I charged? Any idea what I can do?",
        "Can I pay by card? Or by cash?",
        "What is the U.S. delivery time?",
        "Is https://example.com/a?b=1 down?",
        "I paid twice. How do I get a refund? It was yesterday.",
        "为什么有额度，却借不了钱？",
        "能退款吗，怎么退",
    ]:
        assert split_questions(text) == [text]


def test_splitting_keeps_every_topic_once_and_in_order():
    generator = random.Random(0)
    questions = ["How do I reset {}?", "Can I order {}?", "And where is {}?", "怎么修改{}？", "另外{}多少钱？"]
    statements = ["I bought {}.", "{} is blue.", "我买了{}。"]
    for _ in range(300):
        templates = generator.choices(questions + statements, k=generator.randint(1, 8))
        topics = [f"item{letter}" for letter in "abcdefgh"[: len(templates)]]
        text = generator.choice([" ", "\n", "  "]).join(map(str.format, templates, topics, strict=True))
        parts = split_questions(text)
        question_count = sum(template in questions for template in templates)
        assert len(parts) == min(max(question_count, 1), MAX_QUESTIONS), text
        joined = " ".join(parts)
        assert sorted(topics, key=joined.index) == topics and all(joined.count(topic) == 1 for topic in topics), text


def test_splitting_arbitrary_text_returns_no_empty_part():
    generator = random.Random(0)
    fragments = [
        *"?？.。,，\n -",
        "and ",
        "also ",
        "how ",
        "can I ",
        "or ",
        "1.",
        "另外",
        "怎么",
        "吗",
        "pay",
        "退款",
        "\ud83d",
    ]
    for _ in range(1000):
        text = "".join(generator.choices(fragments, k=generator.randint(1, 25)))
        parts = split_questions(text)
        assert parts == [text] or (len(parts) <= MAX_QUESTIONS and all(map(str.strip, parts))), text


def test_question_is_not_classified_as_small_talk():
    texts = ["hi, how do refunds work?", "history", "thanks for nothing", "你好贵", "team"]
    assert list(filter(detect_intent, texts)) == []
