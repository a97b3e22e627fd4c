"""A reply that quotes a passage of a long section, through both adapters."""

from dataclasses import replace

import pytest

from askwell.bots import strings
from tests.bots.harness import seed_database

QUESTION, PASSAGE = "How do I tune the server?", "Set `GOMAXPROCS` to 2."
PARAGRAPHS = [f"Paragraph {number} describes one more option of the server." for number in range(100)]


@pytest.fixture
async def start_bot(bot, platform, monkeypatch):
    """Return a function that starts a bot whose engine quotes `PASSAGE`, with the given `source_url`."""
    seed_database(bot.database, {QUESTION: "\n\n".join([*PARAGRAPHS, PASSAGE])})
    platform.enforce_rate_limits = False
    ask = bot.engine.ask

    async def start_bot(source_url):
        monkeypatch.setattr(bot.engine, "ask", lambda text: replace(ask(text), passage=PASSAGE, source_url=source_url))
        await bot.start(platform)

    return start_bot


async def test_passage_has_a_link_and_a_button_for_the_whole_section(bot, asker, start_bot):
    await start_bot("https://example.com/a_(b)/#安装")
    reply = await asker.ask(QUESTION)
    assert reply.text.startswith(f"{QUESTION}\nSet ") and "Paragraph" not in reply.text
    assert reply.links == {strings.SOURCE_LINK.en: "https://example.com/a_(b)/#%E5%AE%89%E8%A3%85"}

    asker.click_button(reply, strings.FULL_ANSWER_LABEL.en)
    await bot.wait_until_idle()
    parts = asker.unread_messages
    assert [line for part in parts for line in part.text.splitlines() if line.startswith("Paragraph")] == PARAGRAPHS
    assert len(parts) > 1 and [part for part in parts if part.buttons] == parts[-1:]
    [row] = bot.log
    assert row.pressed_entry_id is None  # the click does not confirm the answer


async def test_source_url_with_an_intranet_host_is_sent_as_text(asker, start_bot):
    """Telegram rejects a message that links to a host name without a dot."""
    await start_bot("http://wiki/tuning#cpu")
    assert (await asker.ask(QUESTION)).text.endswith(f"{strings.SOURCE_LINK.en} (http://wiki/tuning#cpu)")
