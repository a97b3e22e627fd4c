"""What a page's handler receives: the request's values, the services, and the ways to respond."""

import asyncio
import re
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode

from aiohttp import web
from multidict import MultiDict, MultiMapping
from yarl import URL

from askwell.bots.services.admin import AdminService
from askwell.bots.web.console.localization import COMMON_CATALOG, LANGUAGES, Translator, negotiate_language
from askwell.bots.web.console.services import ConsoleServices
from askwell.bots.web.console.session import FLASH_COOKIE, LANGUAGE_COOKIE, Flash, Session
from askwell.bots.web.console.templating import get_environment
from askwell.bots.web.server import CONSOLE_PATH
from askwell.engine.errors import (
    AskwellError,
    ConflictError,
    EncoderError,
    NotFoundError,
    StorageError,
    ValidationError,
)
from askwell.engine.text.validation import Language, replace_invalid_characters

_ERROR_STATUSES = {ValidationError: 422, NotFoundError: 404, ConflictError: 409, StorageError: 503, EncoderError: 503}
_INTEGER = re.compile(r"[0-9]{1,18}")  # within a database's 64 bits
_LOCAL_PATH = re.compile(r"(/[\w-]+)*/?(\?[!-~]*)?", re.ASCII)
_MAX_PAGE_NUMBER = 1_000_000
_FLASH_TTL_SECONDS = 60


def get_error_status(error: AskwellError) -> int:
    return next((status for error_type, status in _ERROR_STATUSES.items() if isinstance(error, error_type)), 500)


def build_undo_path(change_id: int) -> str:
    return f"/knowledge/history/{change_id}/undo"


@dataclass
class ConsoleRequest:
    """Every `path` argument is relative to /console."""

    http: web.Request
    services: ConsoleServices
    executor: Executor
    page: str
    session: Session | None = None  # None only while signing in
    form: MultiMapping[str | bytes | bytearray | web.FileField] = field(default_factory=MultiDict)

    @property
    def user_id(self) -> str:
        if self.session is None:
            raise web.HTTPUnauthorized
        return self.session.user_id

    @property
    def admin(self) -> AdminService:
        return self.services.admin.with_author(self.user_id)

    @cached_property
    def language(self) -> Language:
        selected = self.get_query("language") or self.http.cookies.get(LANGUAGE_COOKIE, "")
        return LANGUAGES.get(selected) or negotiate_language(self.http.headers.get("Accept-Language", ""))

    @cached_property
    def translator(self) -> Translator:
        return Translator(self.language, self.page)

    @cached_property
    def public_url(self) -> URL:
        return URL(self.services.public_url)

    @cached_property
    def current_path(self) -> str:
        """The path and query to return to after an action on this page."""
        if self.http.method == "POST":
            return self.get_next_path("" if self.page == COMMON_CATALOG else f"/{self.page}")
        url = self.http.rel_url.without_query_params("language")
        return url.raw_path_qs.removeprefix(CONSOLE_PATH)

    def get_query(self, name: str) -> str:
        return replace_invalid_characters(self.http.query.get(name, "")).strip()

    def get_field(self, name: str) -> str:
        return next(iter(self.get_fields(name)), "")

    def get_fields(self, name: str) -> list[str]:
        return [replace_invalid_characters(value) for value in self.form.getall(name, ()) if isinstance(value, str)]

    def get_path_id(self, name: str) -> int:
        if not _INTEGER.fullmatch(value := self.http.match_info[name]):
            raise web.HTTPNotFound
        return int(value)

    def get_integer_field(self, name: str) -> int:
        if not _INTEGER.fullmatch(value := self.get_field(name).strip()):
            raise ValidationError(self.translator.translate("The field {name} must be a number.", name=name))
        return int(value)

    def get_page_number(self) -> int:
        value = self.get_query("page")
        return min(max(1, int(value)), _MAX_PAGE_NUMBER) if _INTEGER.fullmatch(value) else 1

    def get_next_path(self, default: str) -> str:
        """The form's `next` field, unless it could lead out of the console."""
        path = self.get_field("next")
        return path if path and _LOCAL_PATH.fullmatch(path) else default

    def build_url(self, path: str, /, **query: object) -> str:
        """Empty and None values of `query` are omitted."""
        query_string = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return self.public_url.raw_path + path + (f"?{query_string}" if query_string else "")

    def update_url(self, /, **query: object) -> str:
        """The current URL, with `query` replacing the parameters of the same names."""
        url = URL(self.current_path, encoded=True)
        parameters: Mapping[str, object] = {**url.query, **query}
        return self.build_url(url.raw_path, **parameters)

    def render(self, template_name: str, /, *, status: int = 200, **values: object) -> web.Response:
        translator, flash_cookie = self.translator, self.http.cookies.get(FLASH_COOKIE)
        html = (
            get_environment()
            .get_template(template_name)
            .render(
                request=self,
                url=self.build_url,
                flash=self.session.decode_flash(flash_cookie) if self.session and flash_cookie else None,
                _=translator.translate,
                translate_count=translator.translate_count,
                translate_message=translator.translate_message,
                **values,
            )
        )
        response = web.Response(
            body=html.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
        )
        if flash_cookie:
            self.set_cookie(response, FLASH_COOKIE, "", max_age=0)
        if self.get_query("language") in LANGUAGES:
            self.set_cookie(response, LANGUAGE_COOKIE, self.language, max_age=365 * 24 * 3600)
        return response

    def redirect(self, path: str, flash: Flash | None = None) -> web.Response:
        response = web.Response(status=303, headers={"Location": self.build_url(path)})
        if flash and self.session:
            self.set_cookie(response, FLASH_COOKIE, self.session.encode_flash(flash), max_age=_FLASH_TTL_SECONDS)
        return response

    def build_change_flash(self, summary: str, change_id: int) -> Flash:
        """The translated `summary` of a change to the knowledge, with a button that undoes it."""
        return Flash(self.translator.translate_message(summary), build_undo_path(change_id))

    def set_cookie(self, response: web.StreamResponse, name: str, value: str, *, max_age: int) -> None:
        is_secure, path = self.public_url.scheme == "https", self.public_url.raw_path
        response.set_cookie(name, value, max_age=max_age, path=path, secure=is_secure, httponly=True, samesite="Lax")

    async def run_blocking[T](self, function: Callable[[], T]) -> T:
        """The console has its own threads, so that slow pages never occupy the ones that the bot uses."""
        return await asyncio.get_running_loop().run_in_executor(self.executor, function)
