"""The app manifest, and the Slack checks of `askwell doctor`, which send no message."""

from collections.abc import Sequence
from importlib.resources import files

import yaml
from slack_sdk.web.async_client import AsyncWebClient

from askwell.bots.adapter import CheckResult
from askwell.bots.errors import ChatUnreachableError, PermanentError
from askwell.bots.slack.parser import BotIdentity
from askwell.bots.slack.transport import translate_errors

_OPTIONAL_SCOPE = "users:read"  # only Slack Connect and Enterprise Grid need it


def build_manifest(request_url: str | None = None) -> str:
    """Return the manifest for Socket Mode, or for HTTP if `request_url`, the events route's public URL, is set."""
    text = files("askwell.bots.slack").joinpath("manifest.yaml").read_text(encoding="utf-8")
    if request_url is None:
        return text
    manifest = yaml.safe_load(text)
    manifest["settings"]["socket_mode_enabled"] = False
    for section in ("event_subscriptions", "interactivity"):
        manifest["settings"][section]["request_url"] = request_url
    for command in manifest["features"]["slash_commands"]:
        command["url"] = request_url
    return yaml.safe_dump(manifest, sort_keys=False)


async def run_diagnostics(client: AsyncWebClient, bot: BotIdentity, chat_ids: Sequence[str]) -> list[CheckResult]:
    channels = [await _check_channel(client, chat_id, bot) for chat_id in chat_ids if chat_id.startswith(("C", "G"))]
    users = [await _check_user(client, chat_id) for chat_id in chat_ids if chat_id.startswith(("U", "W"))]
    return [_check_scopes(bot), *channels, *users]


def _check_scopes(bot: BotIdentity) -> CheckResult:
    if bot.scopes is None:
        fix = "Compare them with `askwell slack-manifest`."
        return CheckResult("Slack did not report the app's scopes.", fix, is_warning=True)
    missing = set(yaml.safe_load(build_manifest())["oauth_config"]["scopes"]["bot"]) - bot.scopes
    if missing := missing if bot.enterprise_id else missing - {_OPTIONAL_SCOPE}:
        fix = "Add them under OAuth & Permissions, then reinstall the app."
        return CheckResult(f"The Slack app lacks scopes: {', '.join(sorted(missing))}.", fix)
    return CheckResult("The Slack app has every scope it needs.")


async def _check_channel(client: AsyncWebClient, channel: str, bot: BotIdentity) -> CheckResult:
    try:
        with translate_errors():
            details = (await client.conversations_info(channel=channel))["channel"]
        if details.get("is_archived"):
            return CheckResult(f"slack:{channel} is archived.", "Unarchive it, or choose another channel.")
        is_member = details.get("is_member")
    except ChatUnreachableError:
        is_member = False
    except PermanentError as error:
        return CheckResult(f"Cannot inspect slack:{channel}. {error}", "Check that the bot is in it.", is_warning=True)
    if is_member:
        return CheckResult(f"The bot is in slack:{channel}.")
    fix = f"Check the id, and type /invite @{bot.name} in that channel."
    return CheckResult(f"The bot is not in slack:{channel}.", fix)


async def _check_user(client: AsyncWebClient, user_id: str) -> CheckResult:
    try:
        with translate_errors():
            await client.conversations_open(users=user_id)
    except PermanentError as error:
        fix = "Check the id, and that the account is active. `/askwell id` shows a user's id."
        is_warning = not isinstance(error, ChatUnreachableError)
        return CheckResult(f"The bot cannot message slack:{user_id}. {error}", fix, is_warning)
    return CheckResult(f"The bot can reach slack:{user_id}.")
