"""Buttons, and the encoding of their actions as callback data."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

MAX_LABEL_LENGTH = 64


class ButtonAction(StrEnum):
    """Each comment names what the action's `target_id` and `secondary_id` refer to."""

    HELPFUL = "up"  # log row
    NOT_HELPFUL = "down"  # log row
    SUGGESTION = "pick"  # log row, entry
    REQUEST_HANDOFF = "person"  # log row
    FULL_ANSWER = "full"  # log row, entry
    END_HANDOFF = "end"  # ticket
    CLOSE_TICKET = "close"  # ticket
    SAVE_REPLY = "save"  # ticket, reply
    ATTACH = "attach"  # ticket, entry
    SEND_ENTRY = "send"  # ticket, entry
    IMPORT = "import"  # upload
    IMPORT_AND_REMOVE = "replace"  # upload
    CANCEL_IMPORT = "cancel"  # upload


class ButtonPayload(NamedTuple):
    action: ButtonAction
    target_id: int
    secondary_id: int


@dataclass(frozen=True)
class Button:
    label: str
    data: str


type ButtonRows = tuple[tuple[Button, ...], ...]

_DATA_PATTERN = re.compile(f"({'|'.join(ButtonAction)}):([0-9]{{1,18}}):([0-9]{{1,18}})")


def build_button(label: str, action: ButtonAction, target_id: int, secondary_id: int = 0) -> Button:
    label = " ".join(label.split())
    if len(label) > MAX_LABEL_LENGTH:
        label = label[: MAX_LABEL_LENGTH - 1] + "…"
    return Button(label, f"{action}:{target_id}:{secondary_id}")


def parse_button_data(data: str) -> ButtonPayload | None:
    """Return None if `data`, which is untrusted client input, is not in the format of `build_button`."""
    match = _DATA_PATTERN.fullmatch(data)
    return ButtonPayload(ButtonAction(match[1]), int(match[2]), int(match[3])) if match else None
