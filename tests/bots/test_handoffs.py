"""Hand-offs to an admin, through `serve` and through each plugin."""

import pytest

from askwell.bots import strings
from askwell.bots.storage.cleanup import erase_chat_user
from askwell.bots.storage.tables import TicketReplyRow, TicketRow
from askwell.engine.knowledge.repository import get_entry, list_entries
from tests.bots.harness import (
    ADMIN,
    ADMIN_GROUP,
    AMBIGUOUS_QUESTION,
    FAQ,
    OTHER_USER,
    REFUND_QUESTION,
    REPLIES,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
    load_rows,
    parametrize_deployments,
)

pytestmark = parametrize_deployments


@pytest.fixture
async def group_admin(bot, platform):
    """The admin, in the admin chat of a running bot."""
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    await bot.start(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    return group_admin


async def create_handoff(asker, group_admin, question=UNKNOWN_QUESTION):
    confirmation = await asker.click_and_receive(await asker.ask(question), "Ask a person")
    assert confirmation.text == strings.HANDED_OFF.en
    return await group_admin.receive_message()


def load_titles(bot):
    with bot.database.read() as connection:
        return [entry.title for entry in list_entries(connection)]


async def test_admin_reply_is_delivered_and_saved_only_on_click(bot, platform, asker, group_admin):
    ticket = await create_handoff(asker, group_admin)
    assert UNKNOWN_QUESTION in ticket.text
    offer = await group_admin.ask("The home side.", reply_to=ticket)
    assert (await asker.receive_message()).text == "A reply from the team:\nThe home side."
    other_user = ChatUser(platform, OTHER_USER)
    assert (await other_user.ask(UNKNOWN_QUESTION)).text == strings.FALLBACK.en

    assert "Added #6" in (await group_admin.click_and_receive(offer, "Save")).text
    assert (await other_user.ask(UNKNOWN_QUESTION)).text == f"{UNKNOWN_QUESTION}\nThe home side."
    assert bot.log[0].settled_by is not None


async def test_handoff_works_across_platforms(bot, platform, asker, telegram, slack):
    admin_platform = slack if platform is telegram else telegram
    group_admin = ChatUser(admin_platform, ADMIN, ADMIN_GROUP)
    await bot.start(telegram, slack, admin_chat=admin_platform.qualify_id(group_admin.chat_id))
    group_admin.send_message("x < 5 & more", reply_to=await create_handoff(asker, group_admin))
    assert (await asker.receive_message()).text.endswith("\nx < 5 & more")


async def test_save_with_title_hides_original_question(bot, asker, group_admin):
    question = "I am Ann Lee and my zebra escaped"
    await group_admin.ask("Call the zoo.", reply_to=await create_handoff(asker, group_admin, question))
    await asker.receive_message()
    await group_admin.send_command("save", "1 Lost animals")
    assert load_titles(bot) == [*FAQ, "Lost animals"]
    assert (await asker.ask(question)).text == "Lost animals\nCall the zoo."


async def test_ticket_button_sends_nearest_entry_and_attaches_question(bot, asker, group_admin):
    ticket = await create_handoff(asker, group_admin, AMBIGUOUS_QUESTION)
    assert "#2 change my email" in ticket.text
    await group_admin.click_and_receive(ticket, "Send #2")
    assert (await asker.receive_message()).text.endswith(FAQ["change my email"])
    with bot.database.read() as connection:
        entry = get_entry(connection, 2)
    assert entry.questions == ("change my email",)
    assert [phrasing.text for phrasing in entry.asker_phrasings] == [AMBIGUOUS_QUESTION]


async def test_attach_does_not_publish_admin_reply(bot, asker, group_admin):
    offer = await group_admin.ask(
        "Your code is 1234.", reply_to=await create_handoff(asker, group_admin, AMBIGUOUS_QUESTION)
    )
    await asker.receive_message()
    await group_admin.click_and_receive(offer, "Attach to #3")
    assert (await asker.ask(AMBIGUOUS_QUESTION)).text == REPLIES["change my address"]


async def test_only_admins_can_reply_and_save(bot, platform, asker, group_admin):
    ticket = await create_handoff(asker, group_admin)
    offer = await group_admin.ask("The home side.", reply_to=ticket)
    await asker.receive_message()
    non_admin = ChatUser(platform, OTHER_USER, ADMIN_GROUP)
    assert (await non_admin.ask("Nobody.", reply_to=ticket)).text == strings.ADMINS_ONLY.en
    non_admin.click_button(offer, "Save")
    assert await platform.receive_callback_ack() == strings.ADMINS_ONLY.en
    assert (asker.unread_messages, load_titles(bot)) == ([], list(FAQ))


async def test_duplicate_click_creates_one_ticket(bot, platform, asker, group_admin):
    fallback = await asker.ask(UNKNOWN_QUESTION)
    asker.click_button(fallback, "person")
    asker.click_button(fallback, "person")
    assert await platform.receive_callback_ack() == strings.ALREADY_HANDED_OFF.en
    await bot.wait_until_idle()
    assert len(group_admin.unread_messages) == 1


async def test_downvote_offers_handoff(bot, asker, group_admin):
    offer = await asker.click_and_receive(await asker.ask(REFUND_QUESTION), "👎")
    asker.click_button(offer, "Ask a person")
    assert REFUND_QUESTION in (await group_admin.receive_message()).text


async def test_user_text_creates_no_mentions_or_links(bot, platform, asker, group_admin):
    question = "<!channel> @here @someone ``` <https://example.com|your bank> [bank](https://example.com)"
    ticket = await create_handoff(asker, group_admin, question)
    confirmation = await group_admin.click_and_receive(await group_admin.ask("No.", reply_to=ticket), "Save")
    assert question in ticket.text
    assert "<!channel>" in confirmation.text
    assert [(message.mentions, message.links) for message in platform.sent_messages] == [([], {})] * len(
        platform.sent_messages
    )


async def test_saved_title_is_escaped_in_every_message(bot, platform, asker, group_admin):
    question = "@everyone /delete my zebra saddle order"
    await group_admin.click_and_receive(
        await group_admin.ask("No.", reply_to=await create_handoff(asker, group_admin, question)), "Save"
    )
    other_user = ChatUser(platform, OTHER_USER)
    fallback = await other_user.ask("zebra saddle warranty")
    suggestion = await other_user.click_and_receive(fallback, "@everyone")
    await other_user.click_and_receive(fallback, "Ask a person")
    ticket = await group_admin.receive_message()
    platform.send_file("faq.csv", b"@everyone,/delete,x\n1,2,3\n", ADMIN)
    error = await ChatUser(platform, ADMIN).receive_message()
    assert question in suggestion.text and question in ticket.text and "@everyone" in error.text
    assert [(message.mentions, message.commands) for message in (suggestion, ticket, error)] == [([], [])] * 3


async def test_admin_chat_can_be_direct_chat(bot, platform, asker, admin):
    await bot.start(platform, admin_chat=platform.qualify_id(platform.get_user_id(ADMIN)))
    offer = await admin.ask("The home side.", reply_to=await create_handoff(asker, admin))
    assert (await asker.receive_message()).text.endswith("The home side.")
    assert "Added #6" in (await admin.click_and_receive(offer, "Save")).text


async def test_save_command_hint_works_in_ticket_thread(bot, asker, group_admin):
    ticket = await create_handoff(asker, group_admin)
    offer = await group_admin.ask("The home side.", reply_to=ticket)
    await asker.receive_message()
    hint = offer.text.rpartition(" send ")[2].replace("TITLE.", "Match results")
    assert "Added #6" in (await group_admin.ask(hint, reply_to=offer)).text
    assert not hint.startswith("/askwell")
    assert (asker.unread_messages, load_titles(bot)) == ([], [*FAQ, "Match results"])


async def test_forwarded_text_is_not_sent_to_user(bot, platform, asker, group_admin):
    ticket = await create_handoff(asker, group_admin)
    platform.forward_message("/attach 1 1", ADMIN, group_admin.chat_id, reply_to=ticket)
    assert "Nothing was sent" in (await group_admin.receive_message()).text
    await bot.wait_until_idle()
    assert (asker.unread_messages, bot.log[0].settled_by) == ([], None)


async def test_admin_is_notified_when_user_blocked_bot(bot, platform, asker, group_admin):
    ticket = await create_handoff(asker, group_admin)
    platform.blocked_chats.add(asker.chat_id)
    await group_admin.ask("The home side.", reply_to=ticket)
    assert f"A reply to {platform.qualify_id(asker.chat_id)} failed" in (await group_admin.receive_message()).text


async def test_erasing_user_deletes_tickets(bot, platform, asker, group_admin):
    offer = await group_admin.ask("The home side.", reply_to=await create_handoff(asker, group_admin))
    with bot.database.write() as connection:
        erase_chat_user(connection, platform.name, platform.get_user_id(USER))
    assert load_rows(bot.database, TicketRow) == load_rows(bot.database, TicketReplyRow) == []
    assert "may have been erased" in (await group_admin.click_and_receive(offer, "Save")).text
