"""An HTTP client that uses the console as a browser without JavaScript does."""

import asyncio
import html
import re
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
from yarl import URL

from askwell.app import Askwell
from askwell.bots.storage.console_tokens import OPERATOR, create_sign_in_url
from askwell.bots.web.console.app import create_console
from askwell.bots.web.server import run_http_server
from askwell.data_directory import DataDirectory
from askwell.settings import Settings

HOSTILE_TEXT = '"><img src=x onerror=alert(1)>{{7*7}}</textarea>'


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass
class Page:
    status: int
    url: URL
    headers: object
    body: bytes

    @property
    def html(self):
        return self.body.decode()

    @property
    def text(self):
        """The visible text, with whitespace collapsed."""
        markup = re.sub(r"(?s)<(style|script)\b.*?</\1>", "", self.html)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())

    def get_field(self, name):
        return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', self.html)[1])

    @property
    def undo_path(self):
        """The action of the flash message's Undo button."""
        return html.unescape(re.search(r'(?s)class="flash".*?action="/console([^"]*)"', self.html)[1])


class ConsoleClient:
    """Every `path` is relative to /console. Redirects are followed by default."""

    def __init__(self, database, url):
        self.database, self.url = database, url
        self.cookies = aiohttp.CookieJar(unsafe=True)
        self.csrf_token = ""

    async def wait_until_listening(self):
        async with asyncio.timeout(20):
            while True:
                try:
                    return await self.get("")
                except aiohttp.ClientConnectionError:
                    await asyncio.sleep(0.01)

    def create_link(self, user_id=OPERATOR):
        with self.database.write() as connection:
            return create_sign_in_url(connection, self.url, user_id)

    async def sign_in(self, user_id=OPERATOR, link=None):
        token = URL(link or self.create_link(user_id)).query["token"]
        response = await self.request("POST", "/sign-in", data={"token": token}, allow_redirects=False)
        assert response.status == 303
        self.csrf_token = (await self.get("/missing")).get_field("csrf_token")  # the cheapest page

    async def request(self, method, path, **options):
        async with (
            aiohttp.ClientSession(cookie_jar=self.cookies) as session,
            session.request(method, self.url + path, **options) as response,
        ):
            return Page(response.status, response.url, response.headers, await response.read())

    async def get(self, path, /, **query):
        return await self.request("GET", path, params=query)

    async def post(self, path, /, **fields):
        """A list value repeats its field, and a (name, bytes) value is a file."""
        form = aiohttp.FormData({"csrf_token": self.csrf_token}, quote_fields=False)
        for name, value in fields.items():
            if isinstance(value, tuple):
                form.add_field(name, value[1], filename=value[0])
            else:
                for item in value if isinstance(value, list) else [value]:
                    form.add_field(name, str(item))
        return await self.request("POST", path, data=form)


@asynccontextmanager
async def run_replica(database, **settings):
    port = find_free_port()
    settings = Settings(encoder="none", http_port=port, **settings)
    askwell = Askwell(settings, DataDirectory(settings), database)
    askwell.directory.temporary_path.mkdir(parents=True, exist_ok=True)
    async with run_http_server([], "127.0.0.1", port, create_console(askwell.create_console_services())):
        yield ConsoleClient(database, f"http://127.0.0.1:{port}/console")
