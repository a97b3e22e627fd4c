"""The checks of `askwell doctor`."""

import asyncio
import re
from collections.abc import Iterator

from askwell.app import Askwell
from askwell.bots.adapter import CheckResult, EventSource
from askwell.bots.errors import InvalidTokenError, TransientError
from askwell.bots.events import Address
from askwell.bots.storage import jobs
from askwell.cli.context import open_askwell
from askwell.cli.progress import show_progress
from askwell.engine.database.connection import Database
from askwell.engine.errors import AskwellError
from askwell.environment import find_truncated_values
from askwell.platforms import check_server_settings, open_adapters
from askwell.settings import USER_ID_PATTERN, Settings, get_variable_name


def run_checks(settings: Settings) -> Iterator[CheckResult]:
    yield from _check_truncated_values()
    yield from _check_settings(settings)
    yield from asyncio.run(_check_platforms(settings))
    try:
        with open_askwell(settings) as askwell:
            yield from _check_database(askwell.database)
            yield from _check_models(askwell)
    except (AskwellError, OSError) as error:
        fix = "Check ASKWELL_HOME and ASKWELL_DATABASE_URL, the disk's free space, and who owns the files."
        yield CheckResult(str(error), fix)


def _check_truncated_values() -> Iterator[CheckResult]:
    """A `#` with a space after it is a comment, unless it ends free text. The output never quotes a value."""
    for name, dropped_text in find_truncated_values():
        if name == get_variable_name("fallback_message") or not dropped_text.startswith("# "):
            yield CheckResult(f"The value of {name} in .env is cut at a #.", f'Put the value in quotes: {name}="..."')


def _check_settings(settings: Settings) -> Iterator[CheckResult]:
    # With no token, only the terminal or a plugin is in use, and the server's settings do not matter.
    has_token = any(value for name, value in settings if name.endswith(("_bot_token", "_app_token")))
    yield from (problem._replace(is_warning=not has_token) for problem in check_server_settings(settings))
    if settings.admins:
        yield CheckResult(f"Admins: {', '.join(sorted(settings.admins))}.")
    else:
        fix = "Send the bot /id (in Slack, /askwell id) and put your id in ASKWELL_ADMINS."
        yield CheckResult("No admin is set, so nobody can teach or export from a chat.", fix, is_warning=True)
    if settings.admin_chat is None:
        fix = "Send /id in your team's chat and put its id in ASKWELL_ADMIN_CHAT."
        yield CheckResult("No admin chat is set, so askers cannot ask for a person.", fix, is_warning=True)
    elif not any(admin.partition(":")[0] == Address.parse(settings.admin_chat).platform for admin in settings.admins):
        fix = "Add someone who is in that chat to ASKWELL_ADMINS."
        yield CheckResult("No admin is on the admin chat's platform, so nobody can answer there.", fix)
    elif re.fullmatch(USER_ID_PATTERN, settings.admin_chat) and settings.admin_chat not in settings.admins:
        fix = f"Add {settings.admin_chat} to ASKWELL_ADMINS."
        yield CheckResult("The admin chat is a user who is not an admin, so nobody can answer there.", fix)


async def _check_platforms(settings: Settings) -> list[CheckResult]:
    chat_ids = sorted({*settings.admins, *settings.help_channels, *filter(None, [settings.admin_chat])})
    async with open_adapters(settings) as adapters:
        results = await asyncio.gather(*(_check_platform(adapter.source, chat_ids) for adapter in adapters))
    return [result for platform_results in results for result in platform_results]


async def _check_platform(source: EventSource, qualified_chat_ids: list[str]) -> list[CheckResult]:
    chat_ids = [
        address.chat_id for address in map(Address.parse, qualified_chat_ids) if address.platform == source.name
    ]
    try:
        bot_name = await source.connect()
        return [CheckResult(f"{source.name.title()} accepts the bot as {bot_name}."), *await source.diagnose(chat_ids)]
    except InvalidTokenError as error:
        return [CheckResult(str(error), "Put the right token in the environment or in .env.")]
    except TransientError as error:
        fix = f"Check the network, HTTPS_PROXY, ALL_PROXY and ASKWELL_{source.name.upper()}_API_URL."
        return [CheckResult(str(error), fix)]
    except AskwellError as error:
        return [CheckResult(str(error), f"See docs/{source.name}.md.")]


def _check_database(database: Database) -> Iterator[CheckResult]:
    with database.write() as connection:
        failed_count = jobs.get_queue_counts(connection).failed
        integrity = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() if database.is_sqlite else "ok"
    if integrity == "ok":
        yield CheckResult(f"The database is up to date and writable: {database.location}.")
    else:
        yield CheckResult(f"The database {database.file} is damaged.", "Restore it from a backup.")
    if failed_count:
        fix = "The bot's log says why. Once that is fixed, send the bot /retry."
        yield CheckResult(f"Failed messages: {failed_count}.", fix, is_warning=True)


def _check_models(askwell: Askwell) -> Iterator[CheckResult]:
    try:
        with show_progress() as progress:
            status = askwell.load_engine(progress).get_status()
    except AskwellError as error:
        yield CheckResult(str(error), "Check ASKWELL_ENCODER; `none` needs no download.")
        return
    if not status.entry_count:
        yield CheckResult("There is no FAQ yet.", "Run `askwell import FILE`.", is_warning=True)
        return
    yield CheckResult(f"The index is ready. Entries: {status.entry_count:,}; questions: {status.question_count:,}.")
    yield CheckResult(f"Encoder: {status.encoder}.")
    if status.encoder_error:
        yield CheckResult(status.encoder_error, "Then run `askwell train`. Until then, answers are less accurate.")
    if status.is_trained:
        yield CheckResult("The seq2seq model is trained.")
    else:
        fix = "Run `askwell train`, or let `askwell serve` do it in the background."
        yield CheckResult("The seq2seq model is not trained on the current FAQ.", fix, is_warning=True)
