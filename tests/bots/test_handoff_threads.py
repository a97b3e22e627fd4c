"""A hand-off as a two-way thread: opening it in words, forwarding, listing, closing and expiry."""

from datetime import timedelta

import pytest

from askwell.bots import strings
from askwell.bots.storage import tickets
from askwell.engine.knowledge.repository import get_entry
from tests.bots.harness import (
    ADMIN,
    ADMIN_GROUP,
    FOLLOW_UP,
    GROUP,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
)

HUMAN_REQUEST = "I want to talk to a human"


@pytest.fixture
async def group_admin(bot, platform):
    """The admin, in the admin chat of a running bot."""
    platform.enforce_rate_limits = False
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    await bot.start(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    return group_admin


async def open_answered_handoff(asker, group_admin):
    """Return the card, and the admin's reply as the asker received it."""
    assert (confirmation := await asker.ask(HUMAN_REQUEST)).text == strings.HANDED_OFF.en
    card = await group_admin.receive_message()
    await group_admin.ask("Which order?", reply_to=card)
    reply = await asker.receive_message()
    assert (reply.text, reply.chat_id) == ("A reply from the team:\nWhich order?", confirmation.chat_id)
    return card, reply


@pytest.mark.parametrize(
    ("platform", "mode"),
    [("telegram", "serve"), ("slack", "serve"), ("telegram", "plugin"), ("slack", "plugin")],
    indirect=["platform"],
)
async def test_handoff_is_two_way_until_asker_closes_it(bot, platform, group_admin):
    member = ChatUser(platform, USER, GROUP)
    answer = await member.ask("change my email")
    await member.ask(REFUND_QUESTION, reply_to=answer)
    await member.ask(HUMAN_REQUEST, reply_to=answer)
    card = await group_admin.receive_message()
    assert 'Q: change my email\nA: #2 "Open Profile, then Email."\n' in card.text
    assert f'Q: {REFUND_QUESTION}\nA: #1 "{REFUND_ANSWER}"' in card.text
    await group_admin.ask("Which order?", reply_to=card)
    reply = await member.receive_message()

    for text in ("Order 9911", REFUND_QUESTION):
        assert (await member.ask(text, reply_to=reply)).text == strings.FORWARDED.en
        post = await group_admin.receive_message()
        assert text in post.text and post.parent_id == card.id
    await group_admin.ask("Refunded.", reply_to=post)
    reply = await member.receive_message()
    assert reply.text.endswith("\nRefunded.")

    assert (await member.click_and_receive(reply, strings.END_HANDOFF_LABEL.en)).text == strings.HANDOFF_CLOSED.en
    assert (await group_admin.receive_message()).text == "The asker closed question 1."
    assert (await member.ask(REFUND_QUESTION, reply_to=reply)).text == REFUND_REPLY


async def test_either_side_closes_by_word_or_command(bot, platform, asker, group_admin):
    command = "/askwell close" if platform.name == "slack" else "/close"  # in a Slack thread, it arrives as text
    for text in ("close", command, f"{command} 3"):
        card, _ = await open_answered_handoff(asker, group_admin)
        assert (await group_admin.ask(text, reply_to=card)).text.endswith(" is closed.")
        assert (await asker.receive_message()).text == strings.HANDOFF_CLOSED.en
    for close in (lambda: asker.ask("Close."), lambda: asker.send_command("close")):
        await open_answered_handoff(asker, group_admin)
        assert (await close()).text == strings.HANDOFF_CLOSED.en
        assert (await group_admin.receive_message()).text.startswith("The asker closed")
    assert (await asker.send_command("close")).text == strings.NO_OPEN_HANDOFF.en
    assert (await group_admin.send_command("handoffs")).text.strip() == "No hand-off is open."


async def test_bot_answers_what_it_knows_while_asker_waits(bot, asker, group_admin):
    assert (await asker.ask("转人工")).text == strings.HANDED_OFF.zh
    await group_admin.receive_message()
    assert (await asker.ask("转人工")).text == strings.FORWARDED.zh  # not a second hand-off
    await group_admin.receive_message()
    assert (await asker.ask("发票打不开")).text == strings.FORWARDED.zh
    assert "发票打不开" in (await group_admin.receive_message()).text
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    [line] = (await group_admin.send_command("handoffs")).text.strip().splitlines()
    assert line.startswith("1. ") and line.endswith('(waiting): "发票打不开"')


async def test_expired_handoff_returns_to_bot_and_admin_reply_reopens_it(bot, asker, group_admin):
    card, _ = await open_answered_handoff(asker, group_admin)
    with bot.database.write() as connection:
        tickets.set_timeout(connection, 1, timedelta(seconds=-1))
    assert (await asker.ask(UNKNOWN_QUESTION)).text == strings.FALLBACK.en
    await group_admin.ask("Still there?", reply_to=card)
    await asker.receive_message()
    assert (await asker.ask("Yes")).text == strings.FORWARDED.en


@pytest.mark.parametrize("question", [HUMAN_REQUEST, f"How do I pay? ↳ {FOLLOW_UP}"])
@pytest.mark.parametrize("platform", ["telegram"], indirect=True)
async def test_incomplete_question_is_never_stored(bot, asker, group_admin, question):
    card, _ = await open_answered_handoff(asker, group_admin)
    with bot.database.write() as connection:
        tickets.set_question(connection, 1, question)
    assert list((await group_admin.ask("By card.", reply_to=card)).buttons) == ["Close"]
    assert "not a complete question" in (await group_admin.send_command("attach", "1 1")).text
    await group_admin.send_command("save", "1 How do I pay on Windows?")
    with bot.database.read() as connection:
        assert get_entry(connection, 6).all_questions == ("How do I pay on Windows?",)
