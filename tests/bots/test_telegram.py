"""Telegram-specific behavior under `askwell serve`."""

from pathlib import Path

import aiohttp
import pytest

from askwell.bots import strings
from askwell.bots.formatting.buttons import ButtonAction, build_button
from askwell.bots.telegram import transport
from askwell.bots.telegram.renderer import build_keyboard
from tests.bots.harness import (
    ADMIN,
    ADMIN_GROUP,
    AMBIGUOUS_QUESTION,
    GROUP,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
)
from tests.fakes.base import wait_until
from tests.fakes.server_process import find_free_port
from tests.fakes.telegram_api import BOT

CSV_CONTENT = b"question,answer\nZebras?,None.\n"


@pytest.fixture
def platform(telegram):
    return telegram


@pytest.fixture
def user(telegram):
    return ChatUser(telegram, USER)


@pytest.fixture
def member(telegram):
    return ChatUser(telegram, USER, GROUP)


async def test_in_privacy_mode_ask_and_replies_still_work(bot, telegram, member):
    telegram.privacy_mode = True
    await bot.start(telegram)
    answer = await member.send_command("ask", "change my email")
    assert (await member.ask(REFUND_QUESTION, reply_to=answer)).text == REFUND_REPLY


async def test_a_mention_after_an_emoji_is_removed_at_the_correct_offset(bot, telegram, member):
    await bot.start(telegram)
    member.send_message("😀😀 @FAQbot refund")
    await member.receive_message()
    assert bot.log[0].question == "😀😀  refund"


async def test_other_bots_commands_and_mentions_are_ignored(bot, telegram, member):
    await bot.start(telegram)
    for text in (f"/ask@otherbot {REFUND_QUESTION}", "/weather", f"@faqbotany {REFUND_QUESTION}"):
        member.send_message(text)
    await bot.wait_until_idle()
    assert telegram.sent_messages == []


async def test_a_forum_question_is_answered_in_its_topic(bot, telegram, member):
    telegram.topics.add((member.chat_id, 77))
    topic_message = {"message_id": 77, "date": 1, "chat": telegram.build_chat(member.chat_id), "from": BOT}
    topic_message["forum_topic_created"] = {"name": "Help", "icon_color": 1}
    topic_fields = {"message_thread_id": 77, "is_topic_message": True, "reply_to_message": topic_message}
    await bot.start(telegram)
    member.send_message(REFUND_QUESTION, **topic_fields)  # reply_to_message is the bot's topic creation message
    fallback = await member.ask(AMBIGUOUS_QUESTION, mention=True, **topic_fields)
    answer = await member.click_and_receive(fallback, "email")
    assert [message.payload["message_thread_id"] for message in telegram.sent_messages] == ["77", "77"]
    assert "Email" in answer.text


async def test_an_anonymous_sender_is_answered_but_is_never_an_admin(bot, telegram):
    placeholder_user = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
    member = ChatUser(telegram, ADMIN, GROUP)
    anonymous = {"from": placeholder_user, "sender_chat": telegram.build_chat(member.chat_id)}
    await bot.start(telegram, admins="telegram:1087968824")
    assert (await member.ask("/delete 1", **anonymous)).text == strings.ADMINS_ONLY.en
    assert (await member.ask(f"/ask {REFUND_QUESTION}", **anonymous)).text == REFUND_REPLY


async def test_a_caption_is_a_question_and_an_album_gets_one_request_for_text(bot, telegram, user):
    await bot.start(telegram)
    telegram.send_photo(USER, caption=REFUND_QUESTION)
    for _ in range(3):
        telegram.send_photo(USER, media_group_id="album")
    await bot.wait_until_idle()
    assert [message.text for message in user.unread_messages] == [REFUND_REPLY, strings.TEXT_ONLY.en]


@pytest.mark.parametrize("has_service_message", [True, False])
async def test_admin_chat_id_is_updated_after_migration_to_a_supergroup(bot, telegram, user, has_service_message):
    group_admin = ChatUser(telegram, ADMIN, ADMIN_GROUP)
    telegram.migrated_chats["-55"] = group_admin.chat_id
    await bot.start(telegram, admin_chat="telegram:-55")
    if has_service_message:
        telegram.deliver_message({"migrate_to_chat_id": int(group_admin.chat_id)}, ADMIN, "-55")
    await user.click_and_receive(await user.ask(UNKNOWN_QUESTION), "person")
    ticket_message = await group_admin.receive_message()
    await bot.stop()
    await bot.start(telegram, admin_chat="telegram:-55")
    group_admin.send_message("The home side.", reply_to=ticket_message)
    assert (await user.receive_message()).text.endswith("The home side.")


async def test_commands_and_mentions_work_next_to_chinese(bot, telegram, member):
    await bot.start(telegram)
    for text in ("怎么@faqbot修改密码", "@FAQbot怎么修改密码", "/ask怎么修改密码", "/ask@faqbot怎么修改密码"):
        assert (await member.ask(text, mention=False)).text == "怎么修改密码\n请在设置里修改密码。"
    await member.ask("请问@faqbot 怎么修改密码", mention=False)
    assert bot.log[-1].question == "请问 怎么修改密码"
    await ChatUser(telegram, ADMIN).ask("/teach运费|5元")
    for text in ("/ask@otherbot运费", "/weather北京", "问@faqbotany运费", "a@faqbot.com运费"):
        member.send_message(text)
    member.send_message("/ask运费")
    await bot.wait_until_idle()
    assert [message.text for message in member.unread_messages] == ["运费\n5元"]


async def test_inline_bot_and_quoted_text_is_never_a_command(bot, telegram, admin):
    await bot.start(telegram)
    await admin.ask("/delete 1", via_bot=BOT | {"id": 99, "username": "otherbot"})
    await admin.ask("/delete 1", entities=[{"type": "blockquote", "offset": 0, "length": 9}])
    await admin.ask("/teach怎么修改密码|不行", entities=[{"type": "code", "offset": 0, "length": 15}])
    assert len(bot.log) == 3
    assert (await admin.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_a_forwarded_file_is_previewed_but_not_imported(bot, telegram, admin):
    group_admin = ChatUser(telegram, ADMIN, ADMIN_GROUP)
    await bot.start(telegram, admin_chat=telegram.qualify_id(group_admin.chat_id))
    caption = {"caption": "/import", "caption_entities": [{"type": "bot_command", "offset": 0, "length": 7}]}
    for chat_id in (group_admin.chat_id, None):
        telegram.send_file("faq.csv", CSV_CONTENT, ADMIN, chat_id, **caption, **telegram.build_forward_fields())
    assert (await admin.receive_message()).text.startswith("Nothing is imported yet")
    await bot.wait_until_idle()
    assert group_admin.unread_messages == []


async def test_the_admin_chat_can_be_a_channel(bot, telegram, user):
    group_admin, other_channel = ChatUser(telegram, ADMIN, ADMIN_GROUP), ChatUser(telegram, ADMIN, GROUP)
    telegram.channels = {group_admin.chat_id, other_channel.chat_id}
    await bot.start(telegram, admin_chat=telegram.qualify_id(group_admin.chat_id), telegram_audience=str(USER))
    assert telegram.qualify_id(group_admin.chat_id) in (await group_admin.send_command("id")).text
    await user.click_and_receive(await user.ask(UNKNOWN_QUESTION), "person")
    save_prompt = await group_admin.ask("The home side.", reply_to=await group_admin.receive_message())
    assert (await user.receive_message()).text.endswith("The home side.")
    assert "cannot run a command" in (await group_admin.send_command("delete", "1")).text
    assert "Added #6" in (await group_admin.click_and_receive(save_prompt, "Save")).text
    other_channel.send_message(f"/ask {REFUND_QUESTION}")
    await bot.wait_until_idle()
    assert other_channel.unread_messages == []


async def test_a_file_from_a_self_hosted_server_is_read_from_disk_or_reported_as_unavailable(
    bot, telegram, admin, tmp_path
):
    telegram.serves_files = False
    await bot.start(telegram)
    telegram.send_file("faq.csv", CSV_CONTENT, ADMIN)
    assert "--local" in (await admin.receive_message()).text
    telegram.local_directory = tmp_path / "server"
    telegram.send_file("faq.csv", CSV_CONTENT, ADMIN)
    assert "Zebras?" in (await admin.receive_message()).text
    telegram.on_result = lambda method, result: method == "getFile" and Path(result["file_path"]).unlink()
    telegram.send_file("faq.csv", CSV_CONTENT, ADMIN)
    reply = await admin.receive_message()
    assert "same path" in reply.text and telegram.token not in reply.text


async def test_a_vote_is_recorded_after_its_callback_query_expires(bot, telegram, user):
    await bot.start(telegram)
    user.click_button(await user.ask(REFUND_QUESTION), "👍")
    telegram.open_queries.clear()
    await bot.wait_until_idle()
    assert bot.log[0].vote == 1


async def test_callback_data_is_prefixed_and_unprefixed_data_is_still_accepted(bot, telegram, user):
    await bot.start(telegram)
    answer = await user.ask(REFUND_QUESTION)
    assert set(answer.buttons.values()) == {"askwell:up:1:0", "askwell:down:1:0"}
    user.click_button(answer, callback_data="up:1:0")
    await bot.wait_until_idle()
    assert bot.log[0].vote == 1


def test_the_longest_callback_data_fits_in_64_bytes():
    buttons = tuple(build_button("label", action, 10**18 - 1, 10**18 - 1) for action in ButtonAction)
    assert all(len(button["callback_data"]) <= 64 for button in build_keyboard((buttons,))[0])


async def test_a_malformed_update_is_skipped(bot, telegram, user):
    telegram.push_event({"update_id": 0, "message": {"text": "no chat, id or date"}})
    await bot.start(telegram)
    assert (await user.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_polling_needs_no_optional_method(bot, telegram, user):
    telegram.unknown_methods = {"setMyCommands", "deleteWebhook"}
    await bot.start(telegram)
    assert (await user.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_polling_recovers_from_a_revoked_token_and_a_conflict(bot, telegram, user, caplog, monkeypatch):
    monkeypatch.setattr(transport, "CONFLICT_RETRY_SECONDS", 0.01)
    await bot.start(telegram)
    async with aiohttp.request("POST", f"{telegram.url}/bot{telegram.token}/getUpdates"):
        await wait_until(lambda: "Another program is receiving" in caplog.text)
    token, telegram.token = telegram.token, "revoked"
    user.send_message(REFUND_QUESTION)
    await wait_until(lambda: "does not accept TELEGRAM_BOT_TOKEN" in caplog.text)
    telegram.token = token
    assert (await user.receive_message()).text == REFUND_REPLY


async def test_a_webhook_requires_its_secret_and_polling_deletes_the_webhook(bot, telegram, user):
    port = find_free_port()
    url = f"http://127.0.0.1:{port}/telegram"
    await bot.start(telegram, telegram_webhook_url=url, telegram_webhook_secret="s3cret", http_port=port)
    await user.click_and_receive(await user.ask(AMBIGUOUS_QUESTION), "email")
    secret = "X-Telegram-Bot-Api-Secret-Token"
    for headers, status in [({}, 403), ({secret: "wrong"}, 403), ({secret: "s3cret"}, 400)]:
        async with aiohttp.request("POST", url, data="not JSON", headers=headers) as response:
            assert response.status == status
    assert telegram.call_counts["getUpdates"] == 0

    await bot.stop()
    await bot.start(telegram, telegram_webhook_url="")
    assert (await user.ask(REFUND_QUESTION)).text == REFUND_REPLY
