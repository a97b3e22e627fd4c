"""The Slack adapter. The plugin is imported on first use, because every command imports `spec`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from askwell.bots.slack.plugin import SlackPlugin
else:
    from askwell.lazy_imports import create_getattr

    __getattr__ = create_getattr(__name__, {"SlackPlugin": "askwell.bots.slack.plugin"})

__all__ = ["SlackPlugin"]
