"""Admin commands and file uploads, through `serve` and through each plugin."""

import csv
import io
from contextlib import contextmanager

from askwell.bots import strings
from askwell.bots.handlers.admin_commands import COMMANDS
from tests.bots.harness import (
    ADMIN,
    ADMIN_GROUP,
    GROUP,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    UNKNOWN_QUESTION,
    USER,
    ChatUser,
    parametrize_deployments,
)

pytestmark = parametrize_deployments

GIFT_CARDS = b"question,answer\nDo you sell gift cards?,Yes: from $10.\n"
GIFT_CARDS_REPLY = "Do you sell gift cards?\nYes: from $10."


def parse_csv_attachment(message):
    return list(csv.DictReader(io.StringIO(message.file[1].decode("utf-8-sig"))))


async def test_edit_applies_to_next_message(bot, platform, asker, admin):
    await bot.start(platform)
    for command, text, answer in [
        ("teach", "hours? | 9-5", "hours?\n9-5"),
        ("teach", "hours?\n9-6\nSundays | closed", "hours?\n9-6\nSundays | closed"),
        ("correct", "#6 9-7", "hours?\n9-7"),
        ("delete", "6", strings.FALLBACK.en),
        ("undo", "", "hours?\n9-7"),
    ]:
        assert "#6" in (await admin.send_command(command, text)).text
        assert (await asker.ask("hours?")).text == answer


async def test_teach_preserves_formatting(bot, platform, asker, admin):
    await bot.start(platform)
    platform.send_formatted_message("/teach payment? | 😀 ", "Pay", "here", "https://example.com/?a=1&b=2", ADMIN)
    await admin.receive_message()
    answer = await asker.ask("payment?")
    assert (answer.text, answer.bold) == ("payment?\n😀 Pay here", ["payment?", "Pay"])
    assert answer.links == {"here": "https://example.com/?a=1&b=2"}


async def test_admin_commands_are_denied_when_admins_is_empty(bot, platform, admin):
    platform.enforce_rate_limits = False
    await bot.start(platform, admins="")
    for command in COMMANDS:
        assert (await admin.send_command(command, f"{REFUND_QUESTION} | free")).text == strings.ADMINS_ONLY.en
    await admin.ask("refunds are free")
    assert (await admin.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_invalid_command_gets_one_line_error(bot, platform, admin):
    await bot.start(platform)
    prefix = "/askwell " if platform.name == "slack" else "/"
    for command, text, expected in [
        ("teach", "no answer", "Write it like this: /teach QUESTION | ANSWER"),
        ("delete", "99", "There is no entry #99."),
        ("delete", "9" * 30, "Write it like this: /delete ENTRY"),
        ("save", "7 A title", "There is no question 7. It may have been erased."),
        ("export", "", "There is nothing to export: no question has been missed."),
    ]:
        assert (await admin.send_command(command, text)).text == expected.replace("/", prefix)


async def test_forwarded_text_is_not_parsed_as_command(bot, platform, admin):
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    await bot.start(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    for text in ("/teach Is parking free? | Yes.", "/delete 1", "/delete@faqbot 1", "/undo"):
        platform.forward_message(text, ADMIN, group_admin.chat_id)
        platform.forward_message(text, ADMIN)
        assert (await admin.receive_message()).text.startswith(strings.FALLBACK.en)
    await bot.wait_until_idle()
    platform.forward_message(REFUND_QUESTION, ADMIN)
    assert (await admin.receive_message()).text == REFUND_REPLY
    assert group_admin.unread_messages == []


async def test_find_show_history_and_stats_commands(bot, platform, asker, admin):
    await bot.start(platform)
    await asker.ask(REFUND_QUESTION)
    assert (await admin.send_command("find", "refund")).text.startswith("#1 ")
    assert REFUND_ANSWER in (await admin.send_command("show", "1")).text
    assert "terminal: Added #5" in (await admin.send_command("history")).text
    assert "100" in (await admin.send_command("stats")).text


async def test_export_is_sent_only_to_admin_chat_or_direct_chat(bot, platform, asker, admin):
    group_admin, public_admin = ChatUser(platform, ADMIN, ADMIN_GROUP), ChatUser(platform, ADMIN, GROUP)
    await bot.start(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    for text in (UNKNOWN_QUESTION, "thanks", REFUND_QUESTION):
        await asker.ask(text)
    assert [row["question"] for row in parse_csv_attachment(await group_admin.send_command("export"))] == [
        UNKNOWN_QUESTION
    ]
    assert (await public_admin.send_command("export", "xlsx")).file is None
    name, content = (await admin.receive_message()).file
    assert name.endswith(".xlsx") and content.startswith(b"PK")


async def test_upload_is_previewed_and_imported_on_click(bot, platform, asker, admin):
    await bot.start(platform)
    platform.send_file("../../faq.csv", GIFT_CARDS, ADMIN)
    preview = await admin.receive_message()
    assert "gift cards" in preview.text
    assert (await asker.ask("Do you sell gift cards?")).text != GIFT_CARDS_REPLY
    await admin.click_and_receive(preview, "Import")
    assert (await asker.ask("Do you sell gift cards?")).text == GIFT_CARDS_REPLY
    assert "Send it again" in (await admin.click_and_receive(preview, "Import")).text


async def test_import_can_be_cancelled_or_remove_missing_entries(bot, platform, asker, admin):
    await bot.start(platform)
    for content, choice, is_entry_active in [
        (GIFT_CARDS, "Import", True),
        (b"question,answer\nZebras?,None.\n", "Cancel", True),
        (b"question,answer\nZebras?,None.\n", "remove", False),
    ]:
        platform.send_file("faq.csv", content, ADMIN)
        await admin.click_and_receive(await admin.receive_message(), choice)
        assert ((await asker.ask("Do you sell gift cards?")).text == GIFT_CARDS_REPLY) == is_entry_active


async def test_completed_todo_sheet_can_be_imported(bot, platform, asker, admin):
    await bot.start(platform)
    await asker.ask(UNKNOWN_QUESTION)
    (row,) = parse_csv_attachment(await admin.ask("/todo"))
    sheet = io.StringIO()
    csv.writer(sheet).writerows([row, (row | {"answer": "The home side."}).values()])
    platform.send_file("to-do.csv", sheet.getvalue().encode(), ADMIN)
    await admin.click_and_receive(await admin.receive_message(), "Import")
    assert (await asker.ask(UNKNOWN_QUESTION)).text == f"{UNKNOWN_QUESTION}\nThe home side."


async def test_invalid_upload_error_omits_server_path(bot, platform, admin):
    await bot.start(platform)
    platform.send_file("faq.xlsx", b"not a workbook \x00\x01", ADMIN)
    reply = await admin.receive_message()
    assert "faq.xlsx" in reply.text and "/faq.xlsx" not in reply.text and not reply.buttons
    platform.send_file("big.csv", bytes(21 * 2**20), ADMIN)
    assert "over 20 MB" in (await admin.receive_message()).text


async def test_non_admin_upload_is_not_downloaded(bot, platform, asker):
    await bot.start(platform)
    platform.send_file("faq.csv", GIFT_CARDS, USER)
    platform.files.clear()
    assert (await asker.receive_message()).text == strings.TEXT_ONLY.en


async def test_training_failure_is_reported_and_answering_continues(bot, platform, asker, admin):
    @contextmanager
    def fail_training(on_failure):
        on_failure("The disk is full.")
        yield

    bot.engine.train_in_background = fail_training
    await bot.start(platform)
    assert (await admin.receive_message()).text.endswith("keeps answering. The disk is full.")
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
