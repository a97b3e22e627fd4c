"""The Web API client, with two requests that the SDK lacks, and the translation of its errors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from askwell.bots.errors import ChatUnreachableError, InvalidTokenError, PermanentError, TransientError
from askwell.bots.http_client import describe_error, read_limited_body

_INVALID_TOKEN_CODES = ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired")
_TRANSIENT_CODES = ("internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org")
_RATE_LIMIT_CODES = ("ratelimited", "rate_limited")
_CHANNEL_ERROR_CODES = ("channel_not_found", "not_in_channel", "is_archived", "restricted_action")
_UNREACHABLE_CODES = (*_CHANNEL_ERROR_CODES, "user_not_found", "user_disabled")
_SLACK_HOSTS = (".slack.com", ".slack-gov.com")


class SlackClient(AsyncWebClient):
    session: aiohttp.ClientSession

    def __init__(self, session: aiohttp.ClientSession, token: str, base_url: str) -> None:
        super().__init__(token, base_url, session=session, retry_handlers=[])  # the queue does the retrying
        self.proxy = None  # the session selects it

    async def send_response(self, response_url: str, fields: dict[str, Any]) -> None:
        """Post an ephemeral message. `response_url` needs no channel membership, but it expires."""
        body = {**fields, "response_type": "ephemeral", "replace_original": False}
        async with self.session.post(response_url, json=body, allow_redirects=False) as response:
            _raise_if_transient(response.status, response.headers)
            if response.status != 200:
                raise PermanentError(f"Slack refused the response (HTTP {response.status}).")

    async def download_file(self, file_url: str) -> bytes:
        url, headers = URL(file_url), {"Authorization": f"Bearer {self.token}"}
        is_slack_host = url.scheme == "https" and (url.host or "").endswith(_SLACK_HOSTS)
        if not (is_slack_host or (url.absolute and url.origin() == URL(self.base_url).origin())):
            raise PermanentError("That file is not stored in Slack. Upload the file itself.")
        async with self.session.get(url, headers=headers, allow_redirects=False) as response:
            _raise_if_transient(response.status, response.headers)
            # Without the scope, Slack serves or redirects to its login page. An uploaded HTML file is an attachment.
            if response.status != 200 or (response.content_type == "text/html" and not response.content_disposition):
                raise PermanentError("Slack refused the download. Add the scope files:read and reinstall the app.")
            return await read_limited_body(response)


@contextmanager
def translate_errors(token_name: str = "SLACK_BOT_TOKEN") -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        response = error.response
        if not isinstance(response, AsyncSlackResponse):
            raise TransientError("Slack's response cannot be parsed.") from None
        data = response.data if isinstance(response.data, dict) else {}
        code = data.get("error")
        _raise_if_transient(429 if code in _RATE_LIMIT_CODES else response.status_code, response.headers)
        if code is None or code in _TRANSIENT_CODES:
            raise TransientError(f"Slack cannot be reached ({code or f'HTTP {response.status_code}'}).") from None
        if code in _INVALID_TOKEN_CODES or code == "not_allowed_token_type":
            message = f"Slack does not accept {token_name} ({code}). Copy it again from the app's settings."
            raise InvalidTokenError(message) from None
        hint = f" (add the scope {data['needed']} and reinstall the app)" if "needed" in data else ""
        error_type = ChatUnreachableError if code.startswith(_UNREACHABLE_CODES) else PermanentError
        raise error_type(f"Slack refused: {code}{hint}.") from None
    except (aiohttp.ClientError, TimeoutError, SlackRequestError) as error:
        raise TransientError(f"Slack cannot be reached ({describe_error(error)}).") from None


def _raise_if_transient(status: int, headers: Mapping[str, str]) -> None:
    if status == 429:
        raise TransientError("Slack's rate limit was exceeded.", float(headers.get("Retry-After") or 1)) from None
    if status >= 500:
        raise TransientError(f"Slack cannot be reached (HTTP {status}).") from None
