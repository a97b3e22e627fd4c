import asyncio
import logging
import re
import sys
from datetime import timedelta

import pytest
from aiohttp import web
from sqlalchemy import update
from yarl import URL

from askwell.app import Askwell
from askwell.bots.privacy.restore import restore_backup
from askwell.bots.services.admin import AdminService
from askwell.bots.storage.tables import ConsoleTokenRow, JobRow
from askwell.bots.web.console.app import create_console
from askwell.bots.web.console.services import ConsoleServices
from askwell.console_server import serve_console
from askwell.data_directory import DataDirectory
from askwell.engine.database.backup import create_backup
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import ConfigurationError, StorageError
from askwell.settings import Settings
from tests.bots.harness import ADMIN, ADMIN_GROUP, PLUGIN_DEPLOYMENTS, REFUND_QUESTION, ChatUser, load_rows
from tests.console.harness import ConsoleClient, find_free_port

LINK = re.compile(r"https?://\S+/sign-in\?token=\w+")
PAGE_PATH = "/knowledge/new"


def list_routes():
    """(method, path) of every route in the router. Each path matches its route's pattern."""
    services = ConsoleServices(**dict.fromkeys(ConsoleServices.__dataclass_fields__))
    routes = []
    for route in create_console(services).router.routes():
        path = re.sub(r"\{\w+\}", "1", route.resource.canonical.replace("{verdict}", "wrong"))
        assert re.fullmatch(route.get_info().get("pattern", path), path)
        routes.append((route.method, path))
    return routes


def dump_database(database):
    with database.read() as connection:
        return "\n".join(connection.connection.driver_connection.iterdump())


async def test_every_route_refuses_a_signed_out_request(start_console):
    client = await start_console()
    routes = list_routes()
    assert {("GET", "/review"), ("POST", "/knowledge/entries/1"), ("POST", "/sign-in")} < set(routes)
    link_token = URL(client.create_link()).query["token"]
    dump = dump_database(client.database)
    for method, path in [*routes, ("GET", "/missing"), ("DELETE", "/review")]:
        for headers in ({}, {"Cookie": f"askwell_session={link_token}"}):  # a link is not a session
            page = await client.request(method, path, headers=headers, allow_redirects=False)
            assert page.status == 401 and REFUND_QUESTION not in page.html, (method, path)
            assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
            assert "unsafe" not in page.headers["Content-Security-Policy"]
            assert (page.headers["Cache-Control"], page.headers["Referrer-Policy"]) == ("no-store", "strict-origin")
    assert dump_database(client.database) == dump


async def test_every_write_needs_the_csrf_token_and_the_same_origin(console):
    other = ConsoleClient(console.database, console.url)
    await other.sign_in()
    dump, valid = dump_database(console.database), {"csrf_token": console.csrf_token}
    for method, path in list_routes():
        if method == "POST":
            invalid_forms = [] if path == "/sign-in" else [{}, {"csrf_token": other.csrf_token}]
            for data, headers in [
                *((data, {}) for data in invalid_forms),
                (valid, {"Origin": "http://127.0.0.1:9"}),
                (valid, {"Sec-Fetch-Site": "same-site"}),
            ]:
                assert (await console.request(method, path, data=data, headers=headers)).status == 403, path
    assert dump_database(console.database) == dump


async def test_a_link_survives_previews_and_works_once_on_any_replica(any_database, start_replica):
    first, second = await start_replica(any_database), await start_replica(any_database)
    token = URL(first.create_link()).query["token"]
    for method in ("GET", "HEAD", "GET"):
        page = await first.request(method, "/sign-in", params={"token": token})
        assert page.status == 200 and "Set-Cookie" not in page.headers
    options = {"data": {"token": token}, "allow_redirects": False}
    pages = await asyncio.gather(*(client.request("POST", "/sign-in", **options) for client in [first, second] * 2))
    assert sorted(page.status for page in pages) == [303, 401, 401, 401]
    assert (await first.get("/sign-in", token=token)).status == 401


async def test_links_and_sessions_end(console):
    cookie = {"Cookie": f"askwell_session={next(iter(console.cookies)).value}"}
    backup_path = create_backup(console.database, label="test")
    assert "You are signed out" in (await console.post("/sign-out")).text
    assert (await console.request("GET", PAGE_PATH, headers=cookie)).status == 401
    restore_backup(console.database, backup_path)
    assert (await console.request("GET", PAGE_PATH, headers=cookie)).status == 401

    await console.sign_in()
    token = URL(console.create_link()).query["token"]
    assert token not in (dump := dump_database(console.database)) and next(iter(console.cookies)).value not in dump
    with console.database.write() as connection:
        connection.execute(update(ConsoleTokenRow).values(expiry_time=get_utc_now() - timedelta(seconds=1)))
    assert (await console.get(PAGE_PATH)).status == (await console.post("/sign-in", token=token)).status == 401


async def test_removing_an_admin_ends_their_session_in_every_process(database, start_replica):
    client = await start_replica(database, admins=["telegram:42"])
    await client.sign_in("telegram:42")
    assert (await client.get(PAGE_PATH)).status == 200
    restarted = await start_replica(database)
    assert (await client.get(PAGE_PATH)).status == 401
    assert (await restarted.get("/sign-in", token=URL(client.create_link("telegram:42")).query["token"])).status == 401


async def test_behind_an_https_proxy_with_a_path_prefix(database, start_replica):
    client = await start_replica(database, console_url="https://faq.example/bot/")
    headers = {"Origin": "https://faq.example", "X-Forwarded-Host": "other.example"}
    data = {"token": URL(client.create_link()).query["token"]}
    page = await client.request("POST", "/sign-in", data=data, headers=headers, allow_redirects=False)
    cookie, *attributes = page.headers["Set-Cookie"].split("; ")
    assert page.headers["Location"] == "/bot/console/review"
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/bot/console"} < set(attributes)
    page = await client.request("GET", PAGE_PATH, headers={"Cookie": cookie})
    assert set(re.findall(r'(?:href|action|data-url)="(/\w*)', page.html)) == {"/bot"}


async def test_errors_are_pages_and_redirects_stay_inside(console, monkeypatch, caplog):
    for next_path in ("//other.example", "/../metrics", "https://other.example", "/review\r\nX: y"):
        assert (
            await console.post("/knowledge/history/1/undo", next=next_path)
        ).url.path == "/console/knowledge/history"
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert (await console.request("POST", PAGE_PATH, data=b"text", headers=headers)).status == 400
    assert (await console.get("/sign-out")).status == web.HTTPMethodNotAllowed.status_code

    for error, status, expected in [(StorageError("Disk full."), 503, "Disk full."), (KeyError("key"), 500, "log has")]:

        def raise_error(self, error=error):
            raise error

        monkeypatch.setattr(AdminService, "list_sites", raise_error)
        page = await console.get("/knowledge/sources")
        assert page.status == status and expected in page.text and "KeyError" not in page.text
    assert "KeyError" in caplog.text


async def test_the_chat_command_sends_a_link_only_to_an_admin_in_private(
    start_console, bot, platform, admin, asker, caplog
):
    caplog.set_level(logging.INFO, "askwell")
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    client = await start_console(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    assert not LINK.search((await asker.send_command("console")).text)
    assert "direct chat" in (await group_admin.send_command("console")).text
    # Nobody else sees a slash command in Slack, so it is accepted anywhere.
    message = await (admin.receive_message() if platform.name == "slack" else admin.send_command("console"))
    link = LINK.search(message.text)[0]

    await admin.ask(link)  # pasted back
    await bot.wait_until_idle()
    assert URL(link).query["token"] not in dump_database(client.database) + caplog.text
    await client.sign_in(link=link)
    assert platform.qualify_id(platform.get_user_id(ADMIN)) in (await client.get(PAGE_PATH)).text


async def test_a_failed_delivery_stores_no_link(start_console, bot, telegram):
    telegram.faults_by_text["sign-in"] = "400"
    await start_console(telegram)
    telegram.send_command("console", "", ADMIN, None)
    await bot.wait_until_idle()
    [job] = load_rows(bot.database, JobRow)
    assert job.failure and "token" not in job.payload + job.failure


@pytest.mark.parametrize(("platform", "mode"), PLUGIN_DEPLOYMENTS[:2], indirect=["platform"])
async def test_a_plugin_links_to_a_separate_console(bot, platform, admin):
    await bot.start(platform, console_url="https://faq.example")
    message = await admin.send_command("console")
    link = LINK.search(message.text) or LINK.search((await admin.receive_message()).text)
    assert link[0].startswith("https://faq.example/console/sign-in")


async def test_the_chat_command_says_how_to_turn_the_console_on(bot, telegram):
    await bot.start(telegram)
    assert "ASKWELL_CONSOLE=true" in (await ChatUser(telegram, ADMIN).send_command("console")).text


async def test_the_command_serves_and_a_second_run_only_prints_a_link(seeded_database, monkeypatch):
    monkeypatch.setenv("ASKWELL_HTTP_PORT", str(port := find_free_port()))
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    client = ConsoleClient(seeded_database, f"http://127.0.0.1:{port}/console")
    command, pipe = (sys.executable, "-m", "askwell", "console"), asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(*command, stdout=pipe)
    try:
        link = (await server.stdout.readline()).decode().strip()
        assert link.startswith(client.url)
        await client.sign_in(link=link)
        second = await asyncio.create_subprocess_exec(*command, stdout=pipe)
        await client.sign_in(link=(await second.communicate())[0].decode().strip())
        assert second.returncode == 0
    finally:
        server.terminate()
        assert await server.wait() == 0


async def test_the_command_explains_a_port_that_serve_uses_without_a_console(bot, telegram):
    await bot.start(telegram, http_port=find_free_port())
    askwell = Askwell(settings := Settings(), DataDirectory(settings), bot.database)
    with pytest.raises(ConfigurationError, match="restart it with ASKWELL_CONSOLE=true"):
        await serve_console(askwell, "127.0.0.1", print)
