"""Checking and opening the platforms that `serve` and `doctor` connect to."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from yarl import URL

from askwell.bots.adapter import Adapter, CheckResult
from askwell.bots.http_client import ProxyError, find_proxy, open_session
from askwell.settings import Settings


def check_server_settings(settings: Settings) -> Iterator[CheckResult]:
    """Yield each problem that prevents `serve` from starting."""
    platforms = settings.platforms
    for platform in platforms.values():
        yield from platform.check_settings()
    if not (any(platform.has_token for platform in platforms.values()) or settings.api_token or settings.console):
        variables = ", or ".join(platform.token_variables for platform in platforms.values())
        yield CheckResult("There is nothing to serve.", f"Set {variables}, in the environment or in .env.")
    if settings.admin_chat and not platforms[name := settings.admin_chat.partition(":")[0]].has_token:
        fix = "Set that token, or choose another chat."
        yield CheckResult(f"ASKWELL_ADMIN_CHAT is on {name}, which has no token.", fix)
    try:
        for platform in platforms.values():
            if platform.has_token:
                find_proxy(URL(platform.api_url))
    except ProxyError as error:
        yield CheckResult(f"{error}.", "Write http://HOST:PORT or socks5://HOST:PORT, and percent-encode any password.")
    except ValueError:
        yield CheckResult("The API URL of a platform has an invalid host or port.", "Correct it, or unset it.")


@asynccontextmanager
async def open_adapters(settings: Settings) -> AsyncIterator[list[Adapter]]:
    """An adapter for each platform that has a token."""
    async with open_session() as session:
        yield [platform.create_adapter(session) for platform in settings.platforms.values() if platform.has_token]
