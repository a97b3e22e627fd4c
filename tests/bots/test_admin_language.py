"""Messages for admins in Chinese and English, through both adapters."""

import ast
import re
import string
import threading
from pathlib import Path

import pytest

import askwell
from askwell.bots import strings
from askwell.bots.access import AccessPolicy
from askwell.bots.events import Address
from askwell.bots.formatting.translation import PLACEHOLDER, load_catalog, translate_text
from askwell.bots.languages import load_chat_language
from askwell.bots.privacy.rows import erase_rows, find_user_ids
from askwell.bots.storage.admin_languages import save_languages
from askwell.engine.database.tables.knowledge import ChangeRow
from askwell.engine.text.formatting import format_excerpt
from tests.bots.harness import ADMIN, ADMIN_GROUP, UNKNOWN_QUESTION, ChatUser, load_rows
from tests.fakes.base import wait_until
from tests.sites.server import FakeSite, build_page

CHINESE_QUESTION = "怎么修改密码"


@pytest.fixture(autouse=True)
def disable_rate_limits(telegram, slack):
    telegram.enforce_rate_limits = slack.enforce_rate_limits = False


def find_english_words(text):
    return set(re.findall("[A-Za-z]{2,}", text))


def load_source_literals():
    """Join the string literals of all modules, except docstrings."""
    literals = []
    for directory, _, names in Path(askwell.__file__).parent.walk(follow_symlinks=True):
        for name in filter(lambda name: name.endswith(".py"), names):
            source = (directory / name).read_text(encoding="utf-8")
            nodes = list(ast.walk(ast.parse(source)))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            literals += [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return "\0".join(literal for literal in literals if isinstance(literal, str))


def test_catalog_templates_occur_in_source():
    literals = load_source_literals()
    fragments = {part.strip(" .,:#()") for template in load_catalog() for part in PLACEHOLDER.split(template)[::2]}
    assert [fragment for fragment in sorted(fragments) if fragment not in literals] == []


def test_translations_use_every_placeholder():
    for template, translation in load_catalog().items():
        value_count = sum(name not in ("", "s") for name in PLACEHOLDER.findall(template))
        indexes = sorted(int(field) for _, field, _, _ in string.Formatter().parse(translation) if field)
        assert indexes == list(range(value_count)), template


def test_quoted_text_is_unchanged():
    """Each title is itself a built-in message."""
    for template in load_catalog():
        title = format_excerpt(PLACEHOLDER.sub(lambda match: "1" * (match[1] not in ("", "s")), template), 300)
        assert translate_text(f"Undid change 2: Added #6 {title}", "zh") == f"撤销了变更 2：添加了 #6 {title}"
        for line in (f"  #6 {title}", f"  {title}"):
            assert translate_text(line, "zh") == line


@pytest.mark.parametrize("text", ["A message without an entry.", "Added #1 " + '": ' * 5000])
def test_unknown_message_stays_english(text):
    assert translate_text(text, "zh") == text


def test_shared_chat_uses_majority_language(any_database):
    access = AccessPolicy(admins=frozenset(["slack:A", "slack:B", "slack:C", "slack:D", "telegram:1"]))
    with any_database.write() as connection:
        save_languages(connection, "telegram:1", selected_language="zh")
        save_languages(connection, "slack:FORMER", selected_language="zh")
        for user_id, language, expected in [("A", "en", "en"), ("B", "zh", "en"), ("C", "zh", "zh"), ("B", "en", "en")]:
            save_languages(connection, f"slack:{user_id}", detected_language=language)
            assert load_chat_language(connection, access, Address("slack", "CHANNEL")) == expected
            assert load_chat_language(connection, access, Address("slack", user_id)) == language


async def test_language_follows_latest_words_unless_selected(bot, platform, admin):
    async def assert_language(language):
        expected = {"en": "There is no entry #99.", "zh": "没有条目 #99。"}[language]
        assert (await admin.send_command("show", "99")).text == expected

    await bot.start(platform)
    await assert_language("en")
    await admin.ask(CHINESE_QUESTION)
    await admin.send_command("find", "VPN")
    assert (await admin.send_command("export", "xlsx")).text == "没有未解答的问题，无需导出。"
    platform.forward_message("Do parcels ship abroad?", ADMIN)
    await admin.receive_message()
    await assert_language("zh")

    await admin.send_command("language", "en")
    assert 'Added #6 "营业时间"' in (await admin.send_command("teach", "营业时间 | 九点")).text
    assert (await admin.send_command("language", "auto")).text == "我会按您最近一条消息的语言回复。"
    await admin.send_command("find", "refund")
    await assert_language("en")

    await admin.send_command("language", "ZH")
    await bot.wait_until_idle()
    user_id = platform.qualify_id(platform.get_user_id(ADMIN))
    erase_rows(bot.database, user_id)
    with bot.database.read() as connection:
        assert user_id not in find_user_ids(connection)
    await assert_language("en")


async def test_telegram_client_language_applies_before_any_words(bot, telegram):
    await bot.start(telegram)
    sender = {"from": telegram.build_user(ADMIN) | {"language_code": "zh-hans"}}
    admin = ChatUser(telegram, ADMIN)
    assert (await admin.ask("/stats", **sender)).text == "最近 7 天没有提问。"
    assert (await admin.ask("/find zebras", **sender)).text == "No entry contains those words."


async def test_commands_and_uploads_are_translated(bot, platform, admin):
    await bot.start(platform)
    await admin.ask(CHINESE_QUESTION)
    help_text = (await admin.send_command("help")).text
    assert help_text.startswith(strings.HELP.zh) and "teach 问题 | 答案" in help_text
    assert not re.search(r"^    [a-z]", help_text, re.MULTILINE)
    for command, text, expected in [
        ("teach", "缺少答案", "用法："),
        ("teach", "Close | 关闭\nDone:", '添加了 #6 "Close"'),
        ("show", "6", "问： Close\n答： 关闭\nDone:"),
        ("undo", "", '撤销了变更 6：添加了 #6 "Close"'),
        ("history", "", '添加了 #6 "Close" （已撤销）'),
    ]:
        assert expected in (await admin.send_command(command, text)).text
    assert find_english_words((await admin.send_command("stats")).text) == {platform.name}
    assert load_rows(bot.database, ChangeRow)[-1].summary == 'Undid change 6: Added #6 "Close"'

    platform.send_file("Imported.csv", "问题,答案\n运费多少,十元\n没填,\n".encode(), ADMIN)
    preview = await admin.receive_message()
    assert list(preview.buttons) == ["导入", "取消"]
    for message in (preview, await admin.click_and_receive(preview, "导入")):
        assert 'Imported.csv（来源 "Imported"）' in message.text
        assert find_english_words(message.text) == {"Imported", "csv"}
    platform.send_file("No. 1.csv", b"", ADMIN)
    assert (await admin.receive_message()).text == "无法导入 No. 1.csv。文件是空的。"


async def test_handoff_and_failure_notification_are_translated(bot, platform, asker, admin):
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    await bot.start(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    await admin.send_command("language", "zh")
    await asker.click_and_receive(await asker.ask(UNKNOWN_QUESTION), "Ask a person")
    card = await group_admin.receive_message()
    assert card.text.startswith("问题 1 来自 ") and UNKNOWN_QUESTION in card.text and "关闭" in card.buttons

    offer = await group_admin.ask("Nothing has been changed yet.", reply_to=card)
    assert (await asker.receive_message()).text == "A reply from the team:\nNothing has been changed yet."
    assert offer.text.startswith("正在把您的回复发给提问者。") and "如需自拟标题" in offer.text
    assert f'添加了 #6 "{UNKNOWN_QUESTION}"' in (await group_admin.click_and_receive(offer, "保存为答案")).text

    platform.blocked_chats.add(asker.chat_id)
    await group_admin.ask("The home side.", reply_to=card)
    assert re.fullmatch(r"发往 \S+ 的回复发送失败。.+可用 retry 命令重试。", (await group_admin.receive_message()).text)


async def test_site_is_imported_and_synced_without_blocking_chat(bot, platform, asker, admin):
    release = threading.Event()

    def serve_page(path):
        release.wait(10)
        return build_page("帮助", {"运费": "十元。"})

    await bot.start(platform, allow_private_urls="true")
    await admin.send_command("language", "zh")
    assert (await admin.send_command("sync")).text.startswith("还没有导入过网站。")
    with FakeSite() as site:
        site.resources["/docs/"] = serve_page
        assert (await admin.send_command("import", site.url)).text.startswith("正在读取网页")
        await wait_until(lambda: site.requests)
        assert (await admin.send_command("show", "6")).text == "没有条目 #6。"
        release.set()
        report = (await admin.receive_message()).text
        assert "undo 6" in report and find_english_words(report) <= {"http", "docs", "askwell", "undo"}
        assert "十元。" in (await admin.send_command("show", "6")).text
        await admin.send_command("sync")
        assert (await admin.receive_message()).text == f"{site.url}：已检查 1 个页面，没有变化。"


async def test_import_rejects_local_path_and_private_address(bot, platform, admin, tmp_path):
    (path := tmp_path / "faq.csv").write_text("question,answer\nZebras?,None.\n")
    await bot.start(platform)
    assert (await admin.send_command("import", str(path))).text.startswith("Give one http(s) URL")
    with FakeSite() as site:
        await admin.send_command("import", site.url)
        assert "loopback, private or link-local" in (await admin.receive_message()).text
        assert site.requests == []
