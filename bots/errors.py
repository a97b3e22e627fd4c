"""Platform errors, classified by whether a retry can succeed. No message contains a token."""

from askwell.engine.errors import AskwellError


class TransientError(AskwellError):
    """An outage, a timeout or a rate limit. `retry_after` is the delay that the platform requested, in seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class InvalidTokenError(TransientError):
    """Fatal at startup. In a running bot it is retried, so that no reply is dropped before the token is replaced."""


class PermanentError(AskwellError):
    """The platform will never accept this request."""


class ChatUnreachableError(PermanentError):
    """The bot is blocked by, removed from or unknown to the chat."""


class ChatMigratedError(AskwellError):
    def __init__(self, new_chat_id: str) -> None:
        super().__init__(f"The chat's id is now {new_chat_id}.")
        self.new_chat_id = new_chat_id
