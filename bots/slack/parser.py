"""Parses Slack payloads, which are the same for Socket Mode and HTTP, into events."""

import re
import uuid
from dataclasses import dataclass
from typing import Any

from askwell.bots.events import Address, Attachment, ButtonClick, EphemeralTarget, Event, Message, Sender
from askwell.bots.router import COMMAND_NAMES
from askwell.bots.slack.mrkdwn import convert_to_markdown, convert_to_text
from askwell.engine.text.validation import replace_invalid_characters

PLATFORM = "slack"
DEFAULT_COMMAND = "/askwell"
MESSAGE_EVENT_TYPES = ("message", "app_mention")
_USER_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast")
_SLACKBOT_USER_ID = "USLACKBOT"
_FIRST_WORD = re.compile(r"\s*(/?)([A-Za-z]+)(?:\s+|$|(?=[^\x00-\x7f]))")
# A hand-off command, with or without the slash command before it, which a workspace may have renamed.
_TICKET_COMMAND = re.compile(r"\s*(/\S+\s+)?(save|attach|close)\s+(?=#?\d+(?:\s|$))", re.IGNORECASE)
_PERMALINK = re.compile(r"<https://[^<>|]*/archives/[^<>]*>")
_COMMANDS_WITHOUT_ARGUMENTS = ("help", "start", "id")

type Payload = dict[str, Any]


@dataclass(frozen=True)
class BotIdentity:
    user_id: str
    team_id: str
    name: str
    scopes: frozenset[str] | None  # None if auth.test did not report them
    enterprise_id: str | None = None  # the Enterprise Grid organization


def parse_event(payload: Payload, bot: BotIdentity, slash_command: str = DEFAULT_COMMAND) -> Event | None:
    """`MembershipChecker` determines `sender.is_external` afterwards."""
    if payload.get("type") == "block_actions":
        return _parse_button_click(payload)
    if "command" in payload:
        return _parse_slash_command(payload, slash_command)
    if payload.get("event", {}).get("type") in MESSAGE_EVENT_TYPES:
        return _parse_message(payload["event"], bot, slash_command)
    return None


def _parse_message(event: Payload, bot: BotIdentity, slash_command: str) -> Message | None:
    user = event.get("user")
    if user in (None, bot.user_id, _SLACKBOT_USER_ID) or event.get("bot_id") or event.get("edited"):
        return None
    files = event.get("files") or []
    shares = [item for item in event.get("attachments") or [] if item.get("is_share") or item.get("is_msg_unfurl")]
    if event.get("subtype") not in _USER_MESSAGE_SUBTYPES or not (event.get("text") or files or shares):
        return None
    channel, thread_ts = event["channel"], event.get("thread_ts")
    is_direct = event.get("channel_type", "im" if channel.startswith("D") else "") == "im"
    body, has_mention = _remove_bot_mentions(event.get("text") or "", bot)
    if shares and _PERMALINK.fullmatch(body.strip()):  # shared by pasting its link
        body = ""
    is_reply_to_bot = event.get("parent_user_id") == bot.user_id
    is_addressed = is_direct or has_mention or is_reply_to_bot or event["type"] == "app_mention"
    command = None
    if is_addressed or thread_ts:  # a command in a hand-off thread must not be forwarded to the user
        command, body = _parse_message_command(body, slash_command, has_mention, in_thread=bool(thread_ts))
    if command is None and is_addressed and body.strip().lower() in ("help", "帮助"):
        command = "help"  # the Slack client intercepts /help
    address = Address(PLATFORM, channel, thread_ts or (None if is_direct else event["ts"]))
    shared_text = "\n".join(_remove_bot_mentions(share.get("text") or "", bot)[0] for share in shares)
    return Message(
        deduplication_key=event["ts"],  # the two events of a mention share one ts
        address=address,
        sender=Sender(user),
        send_time=_parse_time(event["ts"]),
        command_prefix=f"@{bot.name} /" if address.thread_id else f"{slash_command} ",  # no slash commands in threads
        text=convert_to_text(body),
        markdown=convert_to_markdown(body, event.get("blocks")),
        forwarded_text=convert_to_text(shared_text),
        command=command,
        is_direct=is_direct,
        is_addressed=is_addressed,
        parent_message_id=thread_ts if thread_ts != event["ts"] else None,
        has_media=bool(files) or any(share.get("files") for share in shares),
        attachment=next(filter(None, map(_parse_attachment, files)), None),
    )


def _remove_bot_mentions(text: str, bot: BotIdentity) -> tuple[str, bool]:
    """Also matches the bot's name as plain text before a command, as in a pasted usage hint."""
    mention = rf"<@{re.escape(bot.user_id)}(?:\|[^>]*)?>[:,：，]?"
    body = re.sub(rf"{mention}|^\s*@(?i:{re.escape(bot.name)}|askwell)(?=\s+/)", "", text)
    return body, body != text


def _parse_message_command(body: str, slash_command: str, has_mention: bool, in_thread: bool) -> tuple[str | None, str]:
    """In a thread, a slash command arrives as a message."""
    if match := re.match(rf"\s*(?:/askwell|{re.escape(slash_command)})(?:\s+|$)", body, re.IGNORECASE):
        return _parse_subcommand(body[match.end() :])
    command, body = _split_command(body, needs_slash=True)
    if not command and in_thread and (match := _TICKET_COMMAND.match(body)) and (match[1] or has_mention):
        return match[2].lower(), body[match.end() :]
    return command, body


def _parse_subcommand(text: str) -> tuple[str, str]:
    """What follows `/askwell` is a command or a question."""
    command, body = _split_command(text, needs_slash=False)
    if command is None or (command in _COMMANDS_WITHOUT_ARGUMENTS and body.strip()):
        return "ask", text
    return command, body


def _parse_slash_command(payload: Payload, slash_command: str) -> Message:
    command, body = payload["command"].removeprefix("/"), payload.get("text") or ""
    user_id, text_with_command = payload["user_id"], ""
    if payload["command"] == slash_command or command not in COMMAND_NAMES:  # the manifest may rename `/askwell`
        text_with_command = "" if body.lstrip().startswith("/") else convert_to_text(body)
        command, body = _parse_subcommand(body)
    return Message(
        deduplication_key=payload.get("trigger_id", uuid.uuid4().hex) + (payload.get("text") or ""),
        address=Address(PLATFORM, payload["channel_id"], ephemeral=_parse_ephemeral_target(payload, user_id)),
        sender=Sender(user_id),
        command_prefix=f"{slash_command} ",
        text=convert_to_text(body),
        markdown=convert_to_markdown(body),
        command=command,
        text_with_command=text_with_command,
    )


def _parse_button_click(payload: Payload) -> ButtonClick | None:
    action, user, container = payload["actions"][0], payload["user"], payload.get("container") or {}
    channel = (payload.get("channel") or {}).get("id") or container.get("channel_id")
    if channel is None:
        return None
    thread_ts = container.get("thread_ts") or (payload.get("message") or {}).get("thread_ts")
    ephemeral = _parse_ephemeral_target(payload, user["id"]) if container.get("is_ephemeral") else None
    data = replace_invalid_characters(action.get("value", ""))
    name = replace_invalid_characters(user.get("name") or user.get("username") or "")
    return ButtonClick(
        deduplication_key=f"{user['id']} {data} {action.get('action_ts') or payload.get('trigger_id') or uuid.uuid4()}",
        address=Address(PLATFORM, channel, thread_ts, ephemeral=ephemeral),
        sender=Sender(user["id"], name),
        send_time=_parse_time(action.get("action_ts")),
        data=data,
        callback_id=payload.get("response_url") or "",
    )


def _parse_time(ts: str | None) -> float | None:
    return float(ts) if ts and re.fullmatch(r"[0-9]+(\.[0-9]+)?", ts) else None


def _parse_ephemeral_target(payload: Payload, user_id: str) -> EphemeralTarget | None:
    return EphemeralTarget(user_id, payload["response_url"]) if payload.get("response_url") else None


def _split_command(body: str, *, needs_slash: bool) -> tuple[str | None, str]:
    match = _FIRST_WORD.match(body)
    if match and (match[1] or not needs_slash) and match[2].lower() in COMMAND_NAMES:
        return match[2].lower(), body[match.end() :]
    return None, body


def _parse_attachment(file: Payload) -> Attachment | None:
    if file.get("mimetype", "").startswith(("image/", "audio/", "video/")):
        return None
    # In a Slack Connect channel the event may have only the id, which files.info resolves.
    reference = file.get("url_private_download") or file.get("url_private") or file["id"]
    return Attachment(replace_invalid_characters(file.get("name") or ""), reference, file.get("size") or 0)
