"""A signed-in browser: its CSRF token, and the flash message that it carries across a redirect."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass, field
from typing import NamedTuple

SESSION_COOKIE, FLASH_COOKIE, LANGUAGE_COOKIE = "askwell_session", "askwell_flash", "askwell_language"
_MAX_FLASH_LENGTH = 400  # at four bytes a character, within a cookie's 4,096 after base64


class Flash(NamedTuple):
    text: str
    undo_path: str | None = None  # a POST route, relative to /console
    is_error: bool = False


@dataclass(frozen=True)
class Session:
    user_id: str
    token: str = field(repr=False)

    @property
    def csrf_token(self) -> str:
        return self._sign("csrf")

    def is_valid_csrf_token(self, value: str) -> bool:
        return self._is_valid_signature("csrf", value)

    def encode_flash(self, flash: Flash) -> str:
        """Signed, because another server on the same host can set cookies, and could forge an Undo button."""
        fields = flash._replace(text=flash.text[:_MAX_FLASH_LENGTH])
        payload = urlsafe_b64encode(json.dumps(fields, ensure_ascii=False).encode()).decode().rstrip("=")
        return f"{payload}.{self._sign(f'flash:{payload}')}"

    def decode_flash(self, cookie: str) -> Flash | None:
        payload, _, signature = cookie.partition(".")
        if not self._is_valid_signature(f"flash:{payload}", signature):
            return None
        return Flash(*json.loads(urlsafe_b64decode(payload + "==")))

    def _sign(self, message: str) -> str:
        return hmac.digest(self.token.encode(), message.encode(errors="replace"), "sha256").hex()

    def _is_valid_signature(self, message: str, signature: str) -> bool:
        return hmac.compare_digest(self._sign(message).encode(), signature.encode(errors="replace"))
