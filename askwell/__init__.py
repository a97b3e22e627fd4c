"""Askwell's Python API. The plugins are `askwell.bots.telegram.TelegramPlugin` and `askwell.bots.slack.SlackPlugin`."""

from typing import TYPE_CHECKING

from askwell.engine.errors import (
    AskwellError,
    ConfigurationError,
    ConflictError,
    EncoderError,
    InputFileError,
    InvalidQuestionError,
    NotFoundError,
    StorageError,
    TrainingError,
    ValidationError,
)

if TYPE_CHECKING:
    from askwell.app import Askwell
    from askwell.bots.privacy.user import ErasureResult
    from askwell.bots.services.results import LoggedAnswer
    from askwell.engine.conversations.queries import LogFilter
    from askwell.engine.importer.report import ImportReport
    from askwell.engine.importer.sites.models import SyncResult
    from askwell.engine.knowledge.editing import EditResult
    from askwell.engine.knowledge.models import Entry
    from askwell.engine.results import AnswerResult
    from askwell.settings import Settings
else:
    from askwell.lazy_imports import create_getattr

    __getattr__ = create_getattr(
        __name__,
        {
            "Askwell": "askwell.app",
            "LoggedAnswer": "askwell.bots.services.results",
            "LogFilter": "askwell.engine.conversations.queries",
            "ImportReport": "askwell.engine.importer.report",
            "SyncResult": "askwell.engine.importer.sites.models",
            "ErasureResult": "askwell.bots.privacy.user",
            "EditResult": "askwell.engine.knowledge.editing",
            "Entry": "askwell.engine.knowledge.models",
            "AnswerResult": "askwell.engine.results",
            "Settings": "askwell.settings",
        },
    )

__all__ = [
    "AnswerResult",
    "Askwell",
    "AskwellError",
    "ConfigurationError",
    "ConflictError",
    "EditResult",
    "EncoderError",
    "Entry",
    "ErasureResult",
    "ImportReport",
    "InputFileError",
    "InvalidQuestionError",
    "LogFilter",
    "LoggedAnswer",
    "NotFoundError",
    "Settings",
    "StorageError",
    "SyncResult",
    "TrainingError",
    "ValidationError",
]
