"""Dialogues: follow-ups, feedback in words, several questions in one message, threads and help channels."""

from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import select, update

from askwell.bots import strings
from askwell.bots.privacy.rows import erase_rows
from askwell.bots.storage.tables import ActiveThreadRow, JobRow
from askwell.bots.storage.threads import THREAD_TTL
from askwell.engine.conversations.context import CONTEXT_TTL
from askwell.engine.conversations.queries import IS_UNANSWERED
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.database.upgrade import open_database
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    FOLLOW_UP,
    GROUP,
    INSTALL_FAQ,
    LINUX_QUESTION,
    OTHER_USER,
    REFUND_QUESTION,
    REFUND_REPLY,
    REPLIES,
    UNKNOWN_QUESTION,
    USER,
    WINDOWS_REPLY,
    Bot,
    ChatUser,
    load_rows,
    seed_database,
)

ABROAD_QUESTION = "Do parcels ship abroad?"


@pytest.fixture(autouse=True)
def disable_rate_limits(telegram, slack):
    telegram.enforce_rate_limits = slack.enforce_rate_limits = False


def load_missed_questions(bot):
    with bot.database.read() as connection:
        query = select(ConversationLogRow.question).where(IS_UNANSWERED).order_by(ConversationLogRow.id)
        return connection.scalars(query).all()


def expire_rows(database, table, ttl):
    with database.write() as connection:
        connection.execute(update(table).values(time=get_utc_now() - ttl - timedelta(seconds=1)))


async def test_follow_up_uses_context_of_same_user_and_chat_across_restart(bot, platform, asker):
    seed_database(bot.database, INSTALL_FAQ)
    await bot.start(platform)
    await asker.ask(LINUX_QUESTION)
    await bot.stop()
    await bot.start(platform)
    await ChatUser(platform, OTHER_USER).ask(FOLLOW_UP)
    await ChatUser(platform, USER, GROUP).ask(FOLLOW_UP)
    assert (await asker.ask(FOLLOW_UP)).text == WINDOWS_REPLY
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert (await asker.ask(UNKNOWN_QUESTION)).text == strings.FALLBACK.en
    assert [row.followed_question for row in bot.log[:5]] == [None, None, None, LINUX_QUESTION, None]


async def test_context_expires_and_is_erased(bot, platform, asker):
    await bot.start(platform)
    await asker.ask(REFUND_QUESTION)
    expire_rows(bot.database, ConversationLogRow, CONTEXT_TTL)
    assert (await asker.ask("that didn't work")).text == strings.FAILURE_WITHOUT_CONTEXT.en
    assert bot.log[0].vote is None

    await asker.ask(REFUND_QUESTION)
    await bot.wait_until_idle()
    erase_rows(bot.database, platform.qualify_id(platform.get_user_id(USER)))
    assert (await asker.ask("that didn't work")).text == strings.FAILURE_WITHOUT_CONTEXT.en
    assert [row.followed_question for row in bot.log] == [None]


async def test_replicas_share_context_and_threads(postgres_url, tmp_path, monkeypatch, slack):
    member = ChatUser(slack, USER, GROUP)
    with closing(open_database(postgres_url)) as first_database, closing(open_database(postgres_url)) as database:
        seed_database(database)
        first_replica = Bot(first_database, tmp_path / "first", monkeypatch)
        second_replica = Bot(database, tmp_path / "second", monkeypatch)
        await first_replica.start(slack)
        fallback = await member.ask(AMBIGUOUS_QUESTION)
        await first_replica.stop()
        await second_replica.start(slack)
        reply = await member.ask("the second one", reply_to=fallback)
        await second_replica.stop()
    assert reply.text == REPLIES[list(fallback.buttons)[1]]


async def test_thanks_and_success_are_not_missed_questions(bot, platform, asker):
    await bot.start(platform)
    assert (await asker.ask(f"Hi there, {REFUND_QUESTION} Thanks in advance!")).text == REFUND_REPLY
    assert (await asker.ask("ok thanks that worked!")).text == strings.SUCCESS_REPLY.en
    assert (await asker.ask("你好，怎么修改密码？谢谢")).text == REPLIES["怎么修改密码"]
    assert (await asker.ask("好的谢谢")).text == strings.THANKS_REPLY.zh
    assert (await asker.ask("I want to talk to a human")).text == strings.HANDOFF_UNAVAILABLE.en
    assert [row.vote for row in bot.log] == [1, None, None, None, None]
    assert load_missed_questions(bot) == []


async def test_failure_is_down_vote_and_offers_person(bot, platform, asker):
    seed_database(bot.database, {"光猫还是不行": "请重启光猫。", "that is not right": "Tell us what is."})
    await bot.start(platform, admin_chat=platform.qualify_id(platform.get_group_id(GROUP)))
    await asker.ask("怎么修改密码")
    reply = await asker.ask("还是不行")
    assert (reply.text, list(reply.buttons)) == (strings.FAILURE_WITHOUT_ALTERNATIVES.zh, [strings.HANDOFF_LABEL.zh])
    assert (bot.log[0].vote, load_missed_questions(bot)) == (-1, ["怎么修改密码"])
    assert (await asker.ask("That is not right.")).text == "that is not right\nTell us what is."


async def test_failure_offers_alternatives_and_keeps_down_vote(bot, platform, asker):
    await bot.start(platform)
    assert (await asker.ask("email change")).text == REPLIES["change my email"]
    offer = await asker.ask("That didn't work.")
    assert offer.text == f"{strings.FAILURE_REPLY.en}\n{strings.DID_YOU_MEAN.en}"
    assert next(iter(offer.buttons)) == "change my address" and "change my email" not in offer.buttons
    assert (await asker.ask("1")).text == REPLIES["change my address"]
    await asker.ask("that worked")
    assert (bot.log[0].vote, bot.log[0].pressed_entry_id) == (-1, 3)


async def test_typed_selection_sends_suggestion(bot, platform, asker):
    await bot.start(platform)
    first_title, second_title = (await asker.ask(AMBIGUOUS_QUESTION)).buttons
    for text in ("3", "yes"):
        assert (await asker.ask(text)).text == strings.INVALID_SELECTION.en
    for text, title in [("the second one", second_title), ("第一个", first_title), ("2", second_title)]:
        assert (await asker.ask(text)).text == REPLIES[title]
    assert load_missed_questions(bot) == [AMBIGUOUS_QUESTION]
    await asker.ask(REFUND_QUESTION)
    assert (await asker.ask("the second one")).text == strings.INVALID_SELECTION.en
    assert (await asker.ask("2")).text == strings.FALLBACK.en


async def test_each_question_gets_answer_or_fallback_in_one_reply(bot, platform, asker):
    await bot.start(platform)
    both = await asker.ask(f"{REFUND_QUESTION} Also, do parcels ship abroad?")
    assert both.text == f"{REFUND_REPLY}\n\n{REPLIES[ABROAD_QUESTION]}"
    asker.click_button(both, "Not helpful (2)")
    await platform.receive_callback_ack()
    mixed = await asker.ask(f"What is your refund policy and {UNKNOWN_QUESTION}")
    assert mixed.text == f'{REFUND_REPLY}\n\n"{UNKNOWN_QUESTION}"\n{strings.FALLBACK.en}'
    await asker.ask("that didn't help")
    chinese = await asker.ask("比赛谁赢了？另外怎么修改密码？")
    assert chinese.text == f'"比赛谁赢了？"\n{strings.FALLBACK.zh}\n\n{REPLIES["怎么修改密码"]}'
    assert load_missed_questions(bot) == [
        "do parcels ship abroad?",
        "What is your refund policy",
        UNKNOWN_QUESTION,
        "比赛谁赢了？",
    ]


@pytest.mark.parametrize("mode", ["serve", "plugin", "async_plugin"])
async def test_slack_thread_needs_no_mention_until_users_talk_to_each_other(bot, slack):
    await bot.start(slack)
    member, other_member = ChatUser(slack, USER, GROUP), ChatUser(slack, OTHER_USER, GROUP)
    answer = await member.ask(REFUND_QUESTION)
    member.send_message("I am on a train", reply_to=answer)
    reply = await member.ask(ABROAD_QUESTION, reply_to=answer)
    assert (reply.text, reply.parent_id) == (REPLIES[ABROAD_QUESTION], answer.parent_id)
    await bot.wait_until_idle()

    for user in (other_member, member):
        user.send_message(REFUND_QUESTION, reply_to=answer)
        await bot.wait_until_idle()
    assert (await member.ask("change my email", mention=True, reply_to=answer)).text == REPLIES["change my email"]
    slack.deliver_message(
        {"text": f"<@U024BE7LH> {REFUND_QUESTION}", "thread_ts": answer.parent_id}, USER, member.group
    )
    member.send_message(REFUND_QUESTION, reply_to=SimpleNamespace(parent_id="1.5"))  # a thread without the bot
    await bot.wait_until_idle()
    assert [row.question for row in bot.log] == [REFUND_QUESTION, ABROAD_QUESTION, "change my email"]
    assert member.unread_messages == load_rows(bot.database, JobRow) == []


async def test_slack_thread_expires_and_is_erased(bot, slack):
    await bot.start(slack)
    member = ChatUser(slack, USER, GROUP)
    answer = await member.ask(REFUND_QUESTION)
    expire_rows(bot.database, ActiveThreadRow, THREAD_TTL)
    member.send_message(ABROAD_QUESTION, reply_to=answer)
    await bot.wait_until_idle()
    assert member.unread_messages == []
    erase_rows(bot.database, slack.qualify_id(slack.get_user_id(USER)))
    with bot.database.read() as connection:
        assert connection.execute(select(ActiveThreadRow)).all() == []


async def test_reply_to_bot_in_direct_chat_keeps_context(bot, platform, asker):
    await bot.start(platform)
    fallback = await asker.ask(AMBIGUOUS_QUESTION)
    assert (await asker.ask("2", reply_to=fallback)).text == REPLIES[list(fallback.buttons)[1]]


async def test_help_channel_ignores_statements_and_logs_unanswered_questions(bot, platform):
    faq = {"How do I upgrade Syncthing?": "Run the updater.", "Syncthing crashes on start": "Delete the lock file."}
    seed_database(bot.database, faq)
    member = ChatUser(platform, USER, GROUP)
    await bot.start(platform, help_channels=platform.qualify_id(member.chat_id))
    for text in ("I just upgraded Syncthing", "我刚修改了密码", "thanks", UNKNOWN_QUESTION, "发票打不开", *faq):
        member.send_message(text)
    await bot.wait_until_idle()
    assert [message.text for message in member.unread_messages] == ["\n".join(item) for item in faq.items()]
    assert [row.question for row in bot.log] == [UNKNOWN_QUESTION, "发票打不开", *faq]
    assert load_missed_questions(bot) == [UNKNOWN_QUESTION, "发票打不开"]
