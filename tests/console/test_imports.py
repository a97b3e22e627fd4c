import asyncio
import threading
from datetime import timedelta

import pytest
from sqlalchemy import update

from askwell.bots.adapter import MAX_FILE_BYTES
from askwell.bots.privacy.rows import erase_rows
from askwell.bots.services import background_imports
from askwell.bots.services.admin import AdminService
from askwell.bots.storage.tables import ConsoleImportRow, UploadRow
from askwell.engine.database.tables.base import get_utc_now
from tests.bots.harness import REFUND_QUESTION, USER, ChatUser, load_rows
from tests.console.harness import HOSTILE_TEXT
from tests.fakes.base import wait_until
from tests.sites.server import FakeSite, build_page

CSV = b"question,answer\nIs there an app?,Yes.\nCan I pay later?,No.\n"


@pytest.fixture
def site():
    with FakeSite() as site:
        site.resources["/docs/"] = build_page("Help", {"Warranty": "It lasts two years."})
        yield site


async def wait_for_result(console, page):
    """Poll the import's page, as its script does."""
    path = page.url.path.removeprefix("/console")
    async with asyncio.timeout(30):
        while 'id="progress"' in page.html:
            await asyncio.sleep(0.03)
            page = await console.get(path)
    return page


async def post_and_wait(console, path, **fields):
    return await wait_for_result(console, await console.post(path, **fields))


async def test_one_replica_previews_and_another_imports(any_database, start_replica, tmp_path):
    service = AdminService(any_database, tmp_path, "terminal")
    first, second = await start_replica(any_database), await start_replica(any_database)
    await first.sign_in()
    second.cookies, second.csrf_token = first.cookies, first.csrf_token

    page = await wait_for_result(second, await first.post("/knowledge/sources/file", file=("faq.csv", CSV)))
    assert "Added 2" in page.text and "Is there an app?" in page.text and not service.list_changes()
    await asyncio.gather(*(post_and_wait(client, "/knowledge/imports/1/confirm") for client in (second, first)))
    assert [change.summary[:16] for change in service.list_changes()] == ["Imported faq.csv"]
    assert load_rows(any_database, UploadRow) == []

    page = await post_and_wait(first, "/knowledge/sources/file", file=("faq.csv", CSV.split(b"Can")[0]))
    assert "no longer in this source (1 entry)" in page.text
    page = await post_and_wait(second, "/knowledge/imports/2/confirm", replace="on")
    assert "Removed 1" in page.text and service.count_entries_by_source() == {"faq": 1}


async def test_invalid_uploads_are_explained(console):
    page = await post_and_wait(console, "/knowledge/sources/file", file=("<b>faq.csv", b""))
    assert "It is empty." in page.text and "<b>" not in page.html
    assert "Choose a file first." in (await console.post("/knowledge/sources/file", file="")).text
    headers = {"Content-Length": str(MAX_FILE_BYTES * 2)}  # refused before any of the body is read
    page = await console.request("POST", "/knowledge/sources/file", headers=headers, data=b"x")
    assert page.status == 413 and "The limit is 20 MB." in page.text
    assert load_rows(console.database, UploadRow) == []


async def test_cancelling_and_erasure_delete_the_preview(console):
    content = f"question,answer\n{HOSTILE_TEXT[1:]},Yes.\n".encode()
    for _ in range(2):
        page = await post_and_wait(console, "/knowledge/sources/file", file=("faq.csv", content))
        assert "<img src=x" in page.text and "<img" not in page.html
    assert "Nothing was imported." in (await console.post("/knowledge/imports/1/cancel")).text
    assert (await console.post("/knowledge/imports/1/confirm")).status == 404

    AdminService(console.database, None, "terminal").add_question(1, "my words", asker="telegram:11")
    erase_rows(console.database, "telegram:11")
    assert load_rows(console.database, ConsoleImportRow) == load_rows(console.database, UploadRow) == []


async def test_a_site_obeys_the_private_address_policy(console, site, tmp_path):
    page = await post_and_wait(console, "/knowledge/sources/site", url=site.url)
    assert "has a loopback, private or link-local address" in page.text and site.requests == []
    (path := tmp_path / "local.csv").write_bytes(CSV)
    page = await console.post("/knowledge/sources/site", url=path)
    assert page.status == 422 and page.get_field("url") == str(path)


async def test_add_sync_and_stop_a_site(start_console, site, bot):
    console = await start_console(allow_private_urls=True)
    await console.sign_in()
    assert "Added 1" in (await post_and_wait(console, "/knowledge/sources/site", url=site.url)).text
    assert "Sync now" not in (await console.get("/knowledge/sources")).text
    await post_and_wait(console, "/knowledge/imports/1/confirm")
    assert "Synced 1 page" in (await console.get("/knowledge/sources")).text

    site.resources["/docs/"] = build_page("Help", {"Warranty": "It lasts three years."})
    assert "<ins>three </ins>" in (await post_and_wait(console, "/knowledge/sources/sync", source=site.url)).html
    site.resources.clear()
    assert "Sync failed" in (await post_and_wait(console, "/knowledge/sources/sync", source=site.url)).text
    assert "HTTP 404" in (await console.get("/knowledge/sources")).text
    page = await console.post("/knowledge/sources/stop", source=site.url)
    assert "no longer synced" in page.text and "Sync now" not in page.text


async def test_a_slow_import_shows_progress_and_blocks_nothing(start_console, site, telegram, monkeypatch):
    monkeypatch.setattr(background_imports, "HEARTBEAT_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(background_imports, "MAX_RUNNING_JOBS", 1)
    release_event, resource = threading.Event(), site.resources["/docs/"]
    site.resources["/docs/"] = lambda path: release_event.wait(30) and resource
    console = await start_console(telegram, allow_private_urls=True)
    await console.sign_in()

    await console.post("/knowledge/sources/site", url=site.url)
    await wait_until(lambda: load_rows(console.database, ConsoleImportRow)[0].details)
    assert "Fetching pages" in (await console.get("/knowledge/imports/1")).text
    assert "Refunds" in (await ChatUser(telegram, USER).ask(REFUND_QUESTION)).text
    assert "already running" in (await console.post("/knowledge/sources/site", url=site.url)).text

    await console.post("/knowledge/imports/1/cancel")
    release_event.set()
    await wait_until(lambda: all(thread.name != "askwell-import" for thread in threading.enumerate()))
    assert load_rows(console.database, ConsoleImportRow) == []


async def test_a_job_whose_process_died_is_shown_as_interrupted(console):
    await post_and_wait(console, "/knowledge/sources/file", file=("faq.csv", CSV))
    with console.database.write() as connection:
        heartbeat_time = get_utc_now() - timedelta(minutes=5)
        connection.execute(update(ConsoleImportRow).values(state="importing", heartbeat_time=heartbeat_time))
    page = await console.get("/knowledge/imports/1")
    assert "Interrupted" in page.text and 'id="progress"' not in page.html
