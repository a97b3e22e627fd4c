import asyncio
import html
import re

import pytest

from askwell.bots.privacy.rows import erase_rows
from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import Asker
from askwell.bots.services.review.cluster_cache import ClusterCache
from askwell.bots.services.review.groups import GroupRanking
from askwell.bots.services.review.resolution import AlreadyReviewedError, resolve_questions
from askwell.bots.services.review.sent_answers import load_sent_answers, record_verdict
from askwell.engine.conversations.feedback import record_feedback
from askwell.engine.database.tables.knowledge import EntryVersionRow
from askwell.engine.engine import Engine
from askwell.engine.importer.resolution import Resolution
from askwell.engine.knowledge import editing
from askwell.engine.knowledge.history import undo_change
from askwell.engine.knowledge.repository import get_entry, list_entries
from askwell.engine.options import EngineOptions
from tests.bots.harness import (
    FAQ,
    FOLLOW_UP,
    INSTALL_FAQ,
    LINUX_QUESTION,
    REFUND_ANSWER,
    REFUND_QUESTION,
    UNKNOWN_QUESTION,
    seed_database,
)
from tests.console.harness import HOSTILE_TEXT
from tests.export.conftest import log  # noqa: F401
from tests.fakes.base import wait_until

PARKING_QUESTIONS = ["where can I park my bicycle", "Where can I park my bicycle?", "where can I park my bicycle today"]


@pytest.fixture
def ask(bot):
    service = AnswerService(lambda: bot.engine, bot.database)

    def ask_question(text, user="1", *, vote=None):
        answer = service.answer_question(text, Asker("telegram", user, user, f"telegram:{user}"))
        if vote:
            with bot.database.write() as connection:
                record_feedback(connection, answer.log_id, {"vote": vote})
        return answer

    return ask_question


def get_phrasings(page):
    return re.findall(r'name="phrasing" value="([\d,]+)"', page.html)


def load_entries(database):
    with database.read() as connection:
        return list(list_entries(connection))


async def test_one_action_answers_a_group_and_undo_restores_it(console, ask):
    for user, question in enumerate([UNKNOWN_QUESTION, *PARKING_QUESTIONS]):
        ask(question, str(user))
    page = await console.get("/review")
    assert "Asked 3 times" in page.text
    assert get_phrasings(page) == ["2,3", "4"]

    fields = {
        "phrasing": get_phrasings(page),
        "action": "answer",
        "question": "Bicycle parking",
        "answer": "At gate B.",
    }
    page = await console.post("/review/resolve", **fields)
    assert "for 3 unanswered questions" in page.text
    assert get_phrasings(page) == ["1"]
    assert ask(PARKING_QUESTIONS[2], "9").reply == "At gate B."

    await console.post(page.undo_path)
    assert get_phrasings(await console.get("/review")) == ["2,3", "4"]
    assert ask(PARKING_QUESTIONS[2], "8").outcome == "fallback"


async def test_a_search_keeps_the_selection_and_an_unticked_phrasing_stays(console, ask):
    for user, question in enumerate(PARKING_QUESTIONS):
        ask(question, str(user))
    page = await console.post(
        "/review/resolve", group=1, phrasing="1,2", action="search", search="five", answer="Draft"
    )
    assert re.findall(r'name="phrasing" value="([\d,]+)" checked', page.html) == ["1,2"]
    assert REFUND_QUESTION in page.text and "Draft" in page.text
    page = await console.post("/review/resolve", phrasing="1,2", entry_id=page.get_field("entry_id"))
    assert get_phrasings(page) == ["3"]
    assert ask(PARKING_QUESTIONS[0], "9").reply == REFUND_ANSWER


async def test_concurrent_submissions_create_one_entry(console, ask):
    log_id = ask(UNKNOWN_QUESTION).log_id
    posts = (
        console.post("/review/resolve", phrasing=log_id, action="answer", question=f"Title {index}", answer=index)
        for index in range(3)
    )
    await asyncio.gather(*posts)
    assert len(load_entries(console.database)) == len(FAQ) + 1
    assert "already reviewed" in (await console.post("/review/resolve", phrasing=log_id, action="ignore")).text


async def test_invalid_decisions_keep_the_draft_and_change_nothing(console, log):  # noqa: F811
    log_id = log(console.database, HOSTILE_TEXT, followed_question="first question")
    page = await console.get("/review")
    assert "This is a follow-up" in page.text and HOSTILE_TEXT in page.text and "<img" not in page.html
    valid = {"group": log_id, "phrasing": log_id, "action": "answer", "question": "Complete", "answer": "Draft"}
    for fields, status, message in [
        ({"question": page.get_field("question")}, 422, "A follow-up cannot be stored"),
        ({"question": page.get_field("question"), "action": "", "entry_id": 1}, 422, "A follow-up cannot be stored"),
        ({"question": REFUND_QUESTION}, 409, "#1 already has this question"),
        ({"phrasing": []}, 422, "Select at least one"),
        ({"action": "", "entry_id": 99}, 404, "no enabled entry #99"),
    ]:
        result = await console.post("/review/resolve", **valid | fields)
        assert (result.status, message in result.text, "Draft" in result.text) == (status, True, True)
    assert (await console.post("/review/resolve", **valid | {"answer": " "})).status == 422
    assert len(load_entries(console.database)) == len(FAQ)
    await console.post("/review/resolve", **valid)
    assert load_entries(console.database)[-1].all_questions == ("Complete",)


async def test_a_verdict_leaves_the_queue_until_it_is_undone(console, ask):
    ask("what is the refund policy")
    ask("that didn't work")
    page = await console.get("/review/sent")
    assert "Voted down ×1" in page.text
    path = html.unescape(re.search(r'formaction="/console([^"]+)"', page.html)[1])
    page = await console.post(path)
    assert "No answer needs checking" in page.text
    assert ask("what is the refund policy", "2").outcome == "fallback"
    assert "already reviewed" in (await console.post(path)).text

    await console.post(page.undo_path)
    assert ask("what is the refund policy", "3").reply == REFUND_ANSWER
    assert "No answer needs checking" in (await console.post(path.replace("wrong", "right"))).text
    assert ask("what is the refund policy", "4").reply == REFUND_ANSWER


@pytest.mark.parametrize(
    "question", [REFUND_QUESTION, "money back", "Hi! What is your refund policy? Thanks", "please, the refund policy"]
)
def test_a_wrong_answer_stops_for_that_question_only(bot, ask, question):
    editing.update_entry(bot.database, 1, author="test", add_questions=["How do refunds work?"])
    editing.add_question(bot.database, 1, "money back", author="test", asker="telegram:7")
    answer = ask(question)
    assert answer.reply == REFUND_ANSWER
    result = record_verdict(bot.database, answer.log_id, is_right=False, author="test")
    for user, text in enumerate([question, question.upper(), f"Hello, {question}"]):
        assert ask(text, f"later{user}").reply != REFUND_ANSWER
    assert ask("How do refunds work?", "2").reply == REFUND_ANSWER
    undo_change(bot.database, author="test", change_id=result.change_id)
    assert ask(question, "3").reply == REFUND_ANSWER


def test_a_wrong_answer_is_not_sent_from_another_entry_until_it_is_attached(bot, ask):
    question = "what is the refund policy"
    seed_database(bot.database, {"Explain the refund policy": REFUND_ANSWER})
    record_verdict(bot.database, ask(question).log_id, is_right=False, author="test")
    miss = ask(question, "2")
    assert miss.outcome == "fallback"
    resolve_questions(bot.database, [miss.log_id], Resolution(entry_id=1), author="test")
    assert ask(question, "3").reply == REFUND_ANSWER


def test_an_entry_that_is_wrong_for_its_only_question_is_disabled(bot, ask):
    assert not record_verdict(bot.database, ask(REFUND_QUESTION).log_id, is_right=False, author="test").entry.enabled
    assert ask(REFUND_QUESTION, "2").outcome == "fallback"


def test_a_wrong_follow_up_stops_and_is_not_taught(bot, ask):
    seed_database(bot.database, INSTALL_FAQ)
    ask(LINUX_QUESTION)
    answer = ask(FOLLOW_UP)
    assert (answer.reply, answer.followed_question) == ("Run setup.exe.", LINUX_QUESTION)
    record_verdict(bot.database, answer.log_id, is_right=False, author="test")
    assert ask(LINUX_QUESTION, "2").reply == "Use apt."
    assert ask(FOLLOW_UP, "2").reply != "Run setup.exe."
    assert ask("how to install the client on Windows", "3").reply == "Run setup.exe."


def test_both_queues_and_erasure_on_both_databases(any_database, log, tmp_path):  # noqa: F811
    seed_database(any_database, {REFUND_QUESTION: REFUND_ANSWER})
    sent = {"outcome": "answered", "entry_id": 1, "keyword_confidence": 1, "score": 0.99}
    log(any_database, "confident", **sent)
    close_ids = [log(any_database, "close", **sent | {"score": 0.66}) for _ in range(2)]
    downvoted_id = log(any_database, "my secret", **sent, vote=-1)
    old_id, miss_id = log(any_database, "鸡" * 1500, days_ago=20), log(any_database, "鸡" * 1500)

    def load_queue():
        with any_database.read() as connection:
            return [answer.log_id for answer in load_sent_answers(connection, EngineOptions(), None)]

    def load_unresolved_ids():
        return sorted(cache.get_snapshot(None).assignments.log_ids)

    engine = Engine.open(any_database, tmp_path, EngineOptions(encoder="none"))
    cache = ClusterCache(any_database, lambda: engine, tmp_path)
    assert load_queue() == [downvoted_id, close_ids[-1]]
    record_verdict(any_database, close_ids[-1], is_right=True, author="test")
    assert record_verdict(any_database, downvoted_id, is_right=False, author="test").entry.counter_examples
    assert load_queue() == []
    assert load_unresolved_ids() == [downvoted_id, old_id, miss_id]
    resolve_questions(any_database, [miss_id], Resolution(entry_id=1), author="test")
    assert load_unresolved_ids() == [downvoted_id]
    with pytest.raises(AlreadyReviewedError):
        resolve_questions(any_database, [old_id], Resolution(), author="test")

    erase_rows(any_database, "telegram:42")
    assert load_unresolved_ids() == []
    with any_database.read() as connection:
        stored = repr([get_entry(connection, 1), connection.execute(EntryVersionRow.__table__.select()).all()])
    assert "secret" not in stored and "鸡" not in stored


async def test_a_large_log_is_clustered_in_a_child_process(bot, log, tmp_path):  # noqa: F811
    for question in [*PARKING_QUESTIONS, UNKNOWN_QUESTION]:
        log(bot.database, question)
    cache = ClusterCache(bot.database, lambda: bot.engine, tmp_path, max_inline_rows=1)
    assert cache.get_snapshot(7).assignments is None
    await wait_until(lambda: cache.get_snapshot(7).assignments is not None, timeout=120)

    log(bot.database, PARKING_QUESTIONS[2].upper())
    log(bot.database, "something new")
    resolve_questions(bot.database, [4], Resolution(), author="test")
    snapshot = cache.get_snapshot(7)
    with bot.database.read() as connection:
        groups = GroupRanking(snapshot.assignments).load_groups(connection, range(2), None)
    assert ([group.row_count for group in groups.values()], snapshot.pending_count) == ([4, 1], 2)
    cache.clear()
