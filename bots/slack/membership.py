"""Whether a sender belongs to the bot's workspace or Enterprise Grid organization.

An envelope's team and enterprise are the app's, even for an external user. A message with a file has no team, and on
Enterprise Grid a button click carries any one of the user's workspaces. Those cases need a Web API call.
"""

import asyncio
import logging
import time
from contextlib import suppress

from slack_sdk.web.async_client import AsyncWebClient

from askwell.bots.errors import PermanentError, TransientError
from askwell.bots.events import Event
from askwell.bots.slack.parser import BotIdentity, Payload
from askwell.bots.slack.transport import translate_errors

_CACHE_TTL_SECONDS = 3600
_LOOKUP_TIMEOUT_SECONDS = 2.5  # Slack expects the acknowledgement within 3 seconds

logger = logging.getLogger(__name__)


class MembershipChecker:
    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._cache: dict[str, bool] = {}
        self._cache_expiry_time = 0.0

    async def is_member(self, payload: Payload, event: Event, bot: BotIdentity) -> bool:
        """Raise TransientError if the lookup fails for a message, so that Slack retries its delivery."""
        if time.monotonic() >= self._cache_expiry_time:
            self._cache, self._cache_expiry_time = {}, time.monotonic() + _CACHE_TTL_SECONDS
        user_id = event.sender.id
        is_member = _read_membership(payload, bot)
        if is_member is None:
            if user_id in self._cache:
                return self._cache[user_id]
            try:
                with translate_errors():
                    async with asyncio.timeout(_LOOKUP_TIMEOUT_SECONDS):
                        is_member = await self._fetch_membership(payload, event, bot)
            except TransientError:
                if "event" in payload:
                    raise
        if is_member is None:
            logger.warning("Treating slack:%s as external: users.info failed. It needs the scope users:read.", user_id)
            return False
        self._cache[user_id] = is_member
        return is_member

    async def _fetch_membership(self, payload: Payload, event: Event, bot: BotIdentity) -> bool | None:
        with suppress(PermanentError), translate_errors():
            user = (await self._client.users_info(user=event.sender.id))["user"]
            enterprise_id = (user.get("enterprise_user") or user).get("enterprise_id")
            return _is_own_team(user.get("team_id"), bot) or _is_own_team(enterprise_id, bot)
        # The other lookups work without users:read.
        for file in payload.get("event", {}).get("files", [])[:1]:
            with suppress(PermanentError), translate_errors():
                details = (await self._client.files_info(file=file["id"]))["file"]
                if (is_member := _classify_team(_get_uploader_team(details, event.sender.id), bot)) is not None:
                    return is_member
        if "event" in payload:
            return None
        if event.address.chat_id.startswith("D"):  # an external user has no direct chat with the bot
            return True
        with suppress(PermanentError), translate_errors():
            channel = (await self._client.conversations_info(channel=event.address.chat_id))["channel"]
            if channel.get("is_ext_shared") is False:
                return True
        return None


def _read_membership(payload: Payload, bot: BotIdentity) -> bool | None:
    """None if `payload` does not determine it."""
    if message := payload.get("event"):
        file_teams = (_get_uploader_team(file, message["user"]) for file in message.get("files") or [])
        team_id = message.get("user_team") or message.get("team") or next(filter(None, file_teams), None)
        is_shared = payload.get("is_ext_shared_channel")
        if (team_id is None and not is_shared) or (bot.enterprise_id and is_shared is False):
            return True  # an external user can post only in a Slack Connect channel
    elif "command" in payload:  # its ids are those of the workspace in which it was typed
        return _is_own_team(payload.get("team_id", bot.team_id), bot) or _is_own_team(payload.get("enterprise_id"), bot)
    else:
        team_id = payload["user"].get("team_id", bot.team_id)
    return _classify_team(team_id, bot)


def _classify_team(team_id: str | None, bot: BotIdentity) -> bool | None:
    """None if the team is unknown, or may be another workspace of the bot's organization."""
    if _is_own_team(team_id, bot):
        return True
    may_be_own_workspace = team_id is None or (bot.enterprise_id and not team_id.startswith("E"))
    return None if may_be_own_workspace else False


def _get_uploader_team(file: Payload, user_id: str) -> str | None:
    """A user can share a file that another user uploaded."""
    return file.get("user_team") if file.get("user", user_id) == user_id else None


def _is_own_team(team_id: str | None, bot: BotIdentity) -> bool:
    return team_id is not None and team_id in (bot.team_id, bot.enterprise_id)
