"""Questions, suggestions and votes, through `serve` and through each plugin."""

import json

from askwell.bots import strings
from askwell.bots.storage.tables import JobRow
from askwell.engine.importer.importer import import_files
from askwell.engine.knowledge import editing
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    FAQ,
    GROUP,
    OTHER_USER,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
    load_rows,
    parametrize_deployments,
    seed_database,
)

pytestmark = parametrize_deployments


async def test_question_is_answered_and_logged(bot, platform, asker):
    await bot.start(platform)
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    (row,) = bot.log
    assert (row.platform, row.chat_id, row.user_id) == (platform.name, asker.chat_id, platform.get_user_id(USER))
    assert (row.question, row.outcome) == (REFUND_QUESTION, "answered")


async def test_html_tags_are_converted_in_imported_answers_only(bot, platform, asker, tmp_path):
    answer = "Hold <kbd>Ctrl</kbd><br>then type `<b>x</b>`"
    (tmp_path / "keys.csv").write_text(f"question,answer\nshortcut,{answer}\n")
    [entry] = import_files(bot.database, [tmp_path / "keys.csv"], author="terminal").plan.created
    assert entry.content.answer == answer
    editing.upsert_entry(bot.database, "markup", answer, author="terminal")
    await bot.start(platform)
    assert (await asker.ask("shortcut")).text == "shortcut\nHold Ctrl\nthen type <b>x</b>"
    assert (await asker.ask("markup")).text == "markup\nHold <kbd>Ctrl</kbd><br>then type <b>x</b>"


async def test_fallback_uses_question_language(bot, platform, asker):
    await bot.start(platform)
    english, chinese = await asker.ask(UNKNOWN_QUESTION), await asker.ask("昨天的比赛谁赢了")
    assert (english.text, english.buttons) == (strings.FALLBACK.en, {})
    assert chinese.text == strings.FALLBACK.zh
    assert [row.outcome for row in bot.log] == ["fallback", "fallback"]


async def test_custom_fallback_overrides_both_languages(bot, platform, asker):
    await bot.start(platform, fallback_message="Write to **support**.")
    reply = await asker.ask("昨天的比赛谁赢了")
    assert (reply.text, reply.bold) == ("Write to support.", ["support"])


async def test_suggestion_click_sends_answer(bot, platform, asker):
    await bot.start(platform)
    fallback = await asker.ask(AMBIGUOUS_QUESTION)
    assert {"change my email", "change my address"} <= set(fallback.buttons)
    assert FAQ["change my email"] in (await asker.click_and_receive(fallback, "email")).text
    assert [row.pressed_entry_id for row in bot.log] == [2]


async def test_deleted_suggestion_is_not_sent(bot, platform, asker):
    await bot.start(platform)
    fallback = await asker.ask(AMBIGUOUS_QUESTION)
    editing.delete_entry(bot.database, 2, author="terminal")
    asker.click_button(fallback, "email")
    assert await platform.receive_callback_ack() == strings.EXPIRED.en


async def test_only_question_author_can_vote(bot, platform):
    await bot.start(platform)
    asker, other_user = ChatUser(platform, USER, GROUP), ChatUser(platform, OTHER_USER, GROUP)
    answer = await asker.ask(REFUND_QUESTION)
    other_user.click_button(answer, "👎")
    assert await platform.receive_callback_ack() == strings.ASKER_ONLY.en
    assert bot.log[0].vote is None
    for label, vote in [("👎", -1), ("👍", 1)]:
        asker.click_button(answer, label)
        assert await platform.receive_callback_ack() == strings.VOTE_COUNTED.en
        assert bot.log[0].vote == vote


async def test_invalid_button_data_is_rejected(bot, platform, asker):
    await bot.start(platform)
    answer = await asker.ask(REFUND_QUESTION)
    await ChatUser(platform, OTHER_USER).ask(AMBIGUOUS_QUESTION)  # log row 2, in another chat
    for data in ("pick:1:4", "pick:2:2", "up:999:0", "up:99999999999999999999:0", "nonsense"):
        asker.click_button(answer, data=data)
        assert await platform.receive_callback_ack() == strings.EXPIRED.en, data
        assert asker.unread_messages == [], data


async def test_small_talk_is_not_logged_as_unanswered(bot, platform, asker):
    await bot.start(platform)
    replies = [(await asker.ask(text)).text for text in ("Hi!", "ok, thanks", "謝謝")]
    assert replies == [strings.GREETING.en, strings.THANKS_REPLY.en, strings.THANKS_REPLY.zh]
    assert {row.outcome for row in bot.log} == {"courtesy"}


async def test_help_lists_admin_commands_for_admins_only(bot, platform, asker, admin):
    await bot.start(platform)
    for command in ("start", "help", "ask"):
        assert (await asker.send_command(command)).text == strings.HELP.en
    assert "teach QUESTION | ANSWER" in (await admin.send_command("help")).text
    assert bot.log == []


async def test_photo_gets_text_only_reply(bot, platform, asker):
    await bot.start(platform)
    platform.send_photo(USER)
    assert (await asker.receive_message()).text == strings.TEXT_ONLY.en


async def test_oversized_message_is_refused(bot, platform, asker):
    await bot.start(platform)
    assert (await asker.ask("密" * 40_000)).text == strings.REFUSED_IN_CHINESE
    assert [row.outcome for row in bot.log] == ["refused"]


async def test_question_with_invalid_characters_is_answered(bot, platform, asker):
    await bot.start(platform)
    assert (await asker.ask(f"{REFUND_QUESTION}\x00\ud83d")).text == REFUND_REPLY


async def test_edits_stickers_joins_and_bots_are_ignored(bot, platform, asker):
    await bot.start(platform)
    platform.send_ignored_events("change my email", USER)
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    await bot.wait_until_idle()
    assert len(platform.sent_messages) == len(bot.log) == 1


async def test_unaddressed_group_message_is_neither_answered_nor_stored(bot, platform):
    await bot.start(platform)
    member = ChatUser(platform, USER, GROUP)
    member.send_message(REFUND_QUESTION)
    question = member.send_message(REFUND_QUESTION, mention=True)
    answer = await member.receive_message()
    assert (answer.text, answer.parent_id) == (REFUND_REPLY, question)
    assert (await member.send_command("ask", REFUND_QUESTION)).text == REFUND_REPLY
    await bot.wait_until_idle()
    assert [row.question for row in bot.log] == [REFUND_QUESTION, REFUND_QUESTION]
    assert member.unread_messages == load_rows(bot.database, JobRow) == []


async def test_clicked_suggestion_is_sent_as_reply_to_question(bot, platform):
    await bot.start(platform)
    member = ChatUser(platform, USER, GROUP)
    question = member.send_message(AMBIGUOUS_QUESTION, mention=True)
    assert (await member.click_and_receive(await member.receive_message(), "email")).parent_id == question


async def test_help_channel_gets_confident_answers_only(bot, platform):
    member = ChatUser(platform, USER, GROUP)
    await bot.start(platform, help_channels=platform.qualify_id(member.chat_id))
    for text in (UNKNOWN_QUESTION, "thanks", AMBIGUOUS_QUESTION, REFUND_QUESTION):
        member.send_message(text)
    await bot.wait_until_idle()
    assert [message.text for message in member.unread_messages] == [REFUND_REPLY]
    assert [row.question for row in bot.log] == [UNKNOWN_QUESTION, REFUND_QUESTION]


async def test_formatting_and_links_are_preserved(bot, platform, asker):
    faq = {
        "config?": "set api_key if x<5 & 2*3*4 > 1",
        "payment?": "😀 **Pay** [here](https://example.com/?a=1&b=2)",
        "wiki?": "See [the wiki](http://wiki/faq)",
    }
    seed_database(bot.database, faq)
    await bot.start(platform)
    assert (await asker.ask("config?")).text == "config?\n" + faq["config?"]
    payment = await asker.ask("payment?")
    assert (payment.text, payment.bold) == ("payment?\n😀 Pay here", ["payment?", "Pay"])
    assert payment.links == {"here": "https://example.com/?a=1&b=2"}
    assert (await asker.ask("wiki?")).text == "wiki?\nSee the wiki (http://wiki/faq)"


async def test_long_answer_is_split_with_buttons_on_last_part(bot, platform):
    fragments = ["A sentence. ", "😀", "x<y&z ", "**b** [l](https://example.com/a) "]
    faq = {f"terms {index}?": (text * (5000 // len(text))).strip() for index, text in enumerate(fragments)}
    seed_database(bot.database, faq)
    platform.enforce_rate_limits = False
    await bot.start(platform)
    for user_number, (question, answer) in enumerate(faq.items(), 100):
        user = ChatUser(platform, user_number)
        user.send_message(question)
        await bot.wait_until_idle()
        *leading_parts, last_part = parts = user.unread_messages
        assert "".join(part.text for part in parts) == f"{question}\n{answer}".replace(
            "**b** [l](https://example.com/a)", "b l"
        )
        assert leading_parts and last_part.buttons and not any(part.buttons for part in leading_parts)


async def test_rate_limit_applies_per_user(bot, platform, asker):
    await bot.start(platform, messages_per_minute=3)
    for _ in range(30):
        asker.send_message(REFUND_QUESTION)
    assert (await ChatUser(platform, OTHER_USER).ask(REFUND_QUESTION)).text == REFUND_REPLY
    await bot.wait_until_idle()
    assert [message.text for message in asker.unread_messages] == [REFUND_REPLY] * 3 + [strings.RATE_LIMITED.en]


async def test_rate_limit_uses_send_time_of_delayed_messages(bot, platform, asker):
    await bot.start(platform, messages_per_minute=2)
    for minutes_ago in range(12, 0, -2):
        platform.clock_offset = -60 * minutes_ago
        asker.send_message(REFUND_QUESTION)
    await bot.wait_until_idle()
    assert [message.text for message in asker.unread_messages] == [REFUND_REPLY] * 6
    assert len(bot.log) == 6


async def test_rate_limit_counts_only_answered_help_channel_messages(bot, platform):
    member = ChatUser(platform, USER, GROUP)
    await bot.start(platform, help_channels=platform.qualify_id(member.chat_id), messages_per_minute=2)
    for text in [UNKNOWN_QUESTION] * 41 + [REFUND_QUESTION] * 3:
        member.send_message(text)
    member.send_message(REFUND_QUESTION, mention=True)
    await bot.wait_until_idle()
    assert [message.text for message in member.unread_messages] == [REFUND_REPLY] * 2 + [strings.RATE_LIMITED.en]


async def test_literal_text_is_stored_and_sent_unchanged(bot, platform, asker, admin):
    answers = ["Dial *123*1#", r"\\srv\_share\*.txt", "# of seats: 4", "> 5 kg: *123*#\n~5 to ~10 & <b>"]
    platform.enforce_rate_limits = False
    await bot.start(platform)
    for index, answer in enumerate(answers, 1):
        await admin.send_command("teach", f"code {index}? | {answer}")
        reply = await asker.ask(f"code {index}?")
        assert (reply.text, bot.log[-1].reply) == (f"code {index}?\n{answer}", answer)
        assert "u200b" not in json.dumps(reply.payload)


async def test_mention_of_other_user_is_stripped_from_question(bot, platform, asker):
    await bot.start(platform)
    for template in ("{} cc {}", "{} (FYI: {})", "{} {}", "{1}, {0}"):
        if platform.name == "slack":
            platform.deliver_message({"text": template.format(REFUND_QUESTION, "<@U024BE7LH>")}, USER)
        else:
            asker.send_message(template.format(REFUND_QUESTION, "@someone"))
        assert (await asker.receive_message()).text == REFUND_REPLY
    assert {row.question for row in bot.log} == {REFUND_QUESTION}


async def test_unauthorized_user_is_ignored(bot, platform):
    platform.external_users = {OTHER_USER}
    await bot.start(platform, telegram_audience=str(USER))
    member, external_user = ChatUser(platform, USER, GROUP), ChatUser(platform, OTHER_USER, GROUP)
    fallback = await member.ask(AMBIGUOUS_QUESTION)
    external_user.send_message(REFUND_QUESTION, mention=True)
    external_user.click_button(fallback, "email")
    platform.send_command("ask", REFUND_QUESTION, OTHER_USER, external_user.chat_id)
    ChatUser(platform, OTHER_USER).send_message(REFUND_QUESTION)
    await bot.wait_until_idle()
    assert (platform.sent_messages, platform.callback_acks, len(bot.log)) == ([fallback], [], 1)
    assert platform.qualify_id(platform.get_user_id(OTHER_USER)) in (await external_user.send_command("id")).text


async def test_external_user_is_answered_when_allowed(bot, platform):
    platform.external_users = {OTHER_USER}
    external_user = ChatUser(platform, OTHER_USER, GROUP)
    await bot.start(platform, slack_outsiders=True, telegram_audience="-1000000000001")
    assert (await external_user.ask(REFUND_QUESTION)).text == REFUND_REPLY
