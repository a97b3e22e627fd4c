"""The Telegram adapter. The plugin is imported on first use, because every command imports `spec`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from askwell.bots.telegram.plugin import TelegramPlugin

__all__ = ["TelegramPlugin"]


def __getattr__(name: str) -> type[TelegramPlugin]:
    if name != "TelegramPlugin":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from askwell.bots.telegram.plugin import TelegramPlugin

    return TelegramPlugin
