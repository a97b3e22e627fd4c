"""The console in a real Chromium, with the bot running against a fake Telegram."""

import csv
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.bots.harness import ADMIN, OTHER_USER, UNKNOWN_QUESTION, USER, ChatUser
from tests.console.harness import HOSTILE_TEXT

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="the browser tests need `chromium` on PATH")
expect.set_options(timeout=20_000)


@pytest.fixture
async def page(start_console, telegram):
    """Signed in with the link from the admin's chat. A script error, a CSP violation or an outside request fails."""
    telegram.enforce_rate_limits = False
    client, problems = await start_console(telegram), []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_ARGUMENTS)
        page = await browser.new_page(base_url=f"{client.url}/", locale="en-US")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: "status of 4" in message.text or problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(client.url) or problems.append(request.url))
        await page.goto((await ChatUser(telegram, ADMIN).send_command("console")).text.split()[-1])
        await page.get_by_role("button", name="Sign in").press("Enter")
        await page.wait_for_url("review")
        yield page
        await browser.close()
    assert problems == []


async def test_export_a_miss_and_answer_it(page, telegram):
    await ChatUser(telegram, OTHER_USER).ask(HOSTILE_TEXT)
    asker = ChatUser(telegram, USER)
    for _ in range(2):
        assert "We sell" not in (await asker.ask(UNKNOWN_QUESTION)).text

    await page.get_by_role("link", name="Conversations").click()
    await expect(page.get_by_role("link", name=HOSTILE_TEXT)).to_be_visible()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="CSV").click()
    rows = csv.DictReader((await (await download.value).path()).read_text("utf-8-sig").splitlines())
    assert {row["question"] for row in rows} == {HOSTILE_TEXT, UNKNOWN_QUESTION}

    await page.get_by_role("link", name="Review").click()
    await expect(page.get_by_role("heading", name=UNKNOWN_QUESTION)).to_be_visible()
    await page.locator("textarea[name=answer]").fill("We sell parcels, not scores.")
    await page.keyboard.press("Control+Enter")
    await expect(page.get_by_role("heading", name=HOSTILE_TEXT)).to_be_visible()
    assert (await asker.ask(UNKNOWN_QUESTION)).text.endswith("We sell parcels, not scores.")
    await expect(page.locator("img")).to_have_count(0)

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading", name="You are signed out")).to_be_visible()
    assert (await page.goto("review")).status == 401


async def test_upload_preview_undo_and_edit(page, bot, tmp_path):
    (path := tmp_path / "常见问题.csv").write_text("question,answer\nIs there an app?,Not yet.\n")
    await page.goto("knowledge/sources")
    await page.get_by_label("File", exact=True).set_input_files(path)
    await page.get_by_role("button", name="Preview file").click()
    await expect(page.get_by_role("heading", name="Is there an app?")).to_be_visible()
    assert bot.engine.ask("Is there an app?").answer is None

    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_role("heading", name="Imported.")).to_be_visible()
    assert bot.engine.ask("Is there an app?").answer == "Not yet."
    await page.get_by_role("button", name="Undo").click()
    await expect(page.get_by_role("status")).to_contain_text("Undid change 6: Imported 常见问题.csv")
    assert bot.engine.ask("Is there an app?").answer is None

    await page.goto("knowledge/entries/1")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    await page.locator("textarea[name=answer]").fill(f"**Ten** days. {HOSTILE_TEXT}")
    await expect(page.locator("#preview")).to_contain_text(f"Ten days. {HOSTILE_TEXT}")
    await expect(page.locator("#preview .bold").last).to_have_css("font-weight", "650")
