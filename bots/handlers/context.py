"""The services and the configuration that every handler receives."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from askwell.bots.access import AccessPolicy
from askwell.bots.events import Event
from askwell.bots.formatting.edits import format_edit_result, format_undo_result
from askwell.bots.formatting.rich_text import Span, build_code_block
from askwell.bots.formatting.translation import translate_text
from askwell.bots.messages import Reply, build_reply
from askwell.bots.services.admin import AdminService
from askwell.bots.services.answer import AnswerService
from askwell.bots.services.reports import ReportService
from askwell.bots.storage.uploads import Upload
from askwell.engine.database.connection import Database
from askwell.engine.knowledge.editing import EditResult
from askwell.engine.knowledge.history import UndoResult
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.validation import Language


@dataclass(frozen=True)
class HandlerContext:
    database: Database
    access: AccessPolicy
    answers: AnswerService
    reports: ReportService
    admin: AdminService  # the router sets its author and idempotency key for each event
    console_url: str | None = None  # None if there is no web console
    upload: Upload | None = None  # the event's attachment, if it is a file to import
    language: Language = "en"  # of the replies to the admin who sent the event
    progress: ProgressCallback = ignore_progress  # raises once the event's job is cancelled

    def translate_text(self, text: str) -> str:
        return translate_text(text, self.language)

    def translate_lines(self, lines: Iterable[str]) -> str:
        return "\n".join(map(self.translate_text, lines))

    def build_admin_reply(self, event: Event, text: str) -> Reply:
        return build_reply(event, self.translate_text(text))

    def apply_change(self, event: Event, make_change: Callable[[], EditResult | UndoResult | str]) -> Reply:
        """Call `make_change` and describe its result, unless an earlier attempt at this event committed it."""
        match self.admin.find_applied_change() or make_change():
            case EditResult() as result:
                text = format_edit_result(result)
            case UndoResult() as result:
                text = format_undo_result(result)
            case other:
                text = other if isinstance(other, str) else other.summary
        block = build_code_block(self.translate_lines(text.split("\n")))  # a title may be a user's text
        return Reply(event.address, (Span(self.translate_text("Done:\n")), block))
