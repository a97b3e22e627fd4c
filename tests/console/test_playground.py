from askwell.bots.services.answer import AnswerService
from askwell.bots.services.playground import replay_conversation
from askwell.bots.services.results import Asker
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    FOLLOW_UP,
    INSTALL_FAQ,
    LINUX_QUESTION,
    REFUND_ANSWER,
    REFUND_QUESTION,
    UNKNOWN_QUESTION,
    seed_database,
)
from tests.console.harness import HOSTILE_TEXT


async def test_each_outcome_is_explained_and_nothing_is_logged(console, bot):
    seed_database(console.database, INSTALL_FAQ | {"How do I enable sync?": "Switch it on."})
    for question, expected_texts in {
        REFUND_QUESTION: [REFUND_ANSWER, "It is a stored question", "Sent"],
        "refund policy": ["passed both", "refund Yes"],
        AMBIGUOUS_QUESTION: ["Why no answer was sent", "details No", "change my email Suggested"],
        "How do I disable sync?": ["says the opposite", "The question has “disable”. The entry has “enable”."],
        "thanks": ["small talk"],
        HOSTILE_TEXT: [HOSTILE_TEXT],
        "x" * 5000: ["The message is too long."],
    }.items():
        page = await console.post("/playground", question=question)
        assert [text for text in expected_texts if text not in page.text] == [] and "<img" not in page.html

    fields = {"earlier": LINUX_QUESTION, "question": FOLLOW_UP}
    page = await console.post("/playground", follow_up="on", **fields)
    assert "Run setup.exe." in page.text and f"follow-up to “{LINUX_QUESTION}”" in page.text
    assert "follow-up to" not in (await console.post("/playground", **fields)).text
    assert bot.log == []


async def test_a_replayed_conversation_gets_the_replies_of_a_logged_one(bot):
    seed_database(bot.database, INSTALL_FAQ)
    answers = AnswerService(lambda: bot.engine, bot.database)
    messages = [AMBIGUOUS_QUESTION, "2", "that didn't work", "1", "thanks", LINUX_QUESTION, FOLLOW_UP, UNKNOWN_QUESTION]
    replies = [answer.main_part.reply for answer in replay_conversation(answers, messages)]
    assert replies == [answers.answer_question(text, Asker("test", "1", "1", "test:1")).reply for text in messages]
    assert replies[1].startswith("Open Profile")
