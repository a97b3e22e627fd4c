"""`Askwell`, which builds the application for the command line, the server, the plugins and the Python API."""

import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from askwell.bots.redaction import Redactor
from askwell.bots.services.reports import ExportSelection, ReportService
from askwell.data_directory import DataDirectory, delete_subdirectories
from askwell.engine.conversations.queries import UNFILTERED, LogFilter
from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import upgrade_schema
from askwell.engine.errors import ConflictError, EncoderError, InvalidQuestionError, ValidationError
from askwell.engine.knowledge.snapshot import find_unfinished_change
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.settings import Settings

if TYPE_CHECKING:  # each command imports only the libraries that it uses
    from askwell.bots.access import AccessPolicy
    from askwell.bots.delivery.embedded import EmbeddedRuntime
    from askwell.bots.delivery.listener import Listener
    from askwell.bots.delivery.runtime import BotRuntime
    from askwell.bots.privacy.user import ErasureResult
    from askwell.bots.services.admin import AdminService, EntryChanges, ImportOptions
    from askwell.bots.services.answer import AnswerService
    from askwell.bots.services.results import LoggedAnswer
    from askwell.bots.web.console.services import ConsoleServices
    from askwell.engine.engine import Engine
    from askwell.engine.importer.report import ImportReport
    from askwell.engine.importer.sites.models import SyncResult
    from askwell.engine.knowledge.editing import EditResult

_API_NAME = "python"  # the platform in the log, and the author in the history
# A str is a Sequence[str] too, and each of its characters would become a question.
_ENTRY_CHANGE_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("add_questions", "add_counter_examples", "remove"), (list, tuple)),
    **dict.fromkeys(("answer", "title"), (str,)),
    "enabled": (bool,),
}
logger = logging.getLogger(__name__)


class Askwell:
    """Thread-safe. Create it with `from_settings`, and close it or use it as a context manager."""

    def __init__(self, settings: Settings, directory: DataDirectory, database: Database) -> None:
        self.settings = settings
        self.directory = directory
        self.database = database
        self.reports = ReportService(database, self.load_engine, settings.options)
        self._redactor = Redactor(settings.secrets)
        self._engine: Engine | None = None
        self._plugin_runtime: EmbeddedRuntime | None = None
        self._engine_lock, self._runtime_lock = threading.Lock(), threading.Lock()
        self._is_closed = False

    @classmethod
    def from_settings(cls, settings: Settings | None = None, *, must_exist: bool = False) -> Self:
        """Open the database and apply any migrations. Models load on first use."""
        settings = settings or Settings()
        _require_type("settings", settings, Settings)
        directory = DataDirectory(settings)
        database = directory.connect_database(must_exist=must_exist)
        if database.file and not database.file.exists():
            with suppress(OSError):  # a host program's umask may let others read the conversations
                database.file.touch(mode=0o600)
        database = upgrade_schema(database)
        with database.read() as connection:
            needs_recovery = find_unfinished_change(connection) is not None
        if needs_recovery:
            from askwell.engine.knowledge.transactions import recover_knowledge

            recover_knowledge(database)
        return cls(settings, directory, database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def ask(self, question: str, *, conversation: str = "", user: str = "") -> LoggedAnswer:
        """Answer and log `question`. One that is empty, too long or not text raises `InvalidQuestionError`.

        Calls with the same `conversation` and `user` share context. Without `conversation` there is none.
        """
        from askwell.bots.services.results import Asker

        self._require_open()
        if not isinstance(question, str):  # such as the text of a photo message, which is None
            raise InvalidQuestionError(f"question must be a str, not {type(question).__name__}.")
        asker = Asker.from_request(_API_NAME, conversation or "", user, conversation)
        answer = self.answers.answer_question(question, asker)
        if answer.log_outcome == "refused":
            raise InvalidQuestionError(answer.reply)
        return answer

    async def ask_async(self, question: str, *, conversation: str = "", user: str = "") -> LoggedAnswer:
        """`ask`, in a worker thread."""
        import asyncio

        return await asyncio.to_thread(self.ask, question, conversation=conversation, user=user)

    def import_files(
        self, paths: Iterable[Path | str] | Path | str, *, train: bool = True, **options: Unpack[ImportOptions]
    ) -> ImportReport:
        """Import files, directories or URLs. Then train, unless a plugin does that in the background."""
        self._require_open()
        path_list = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
        for path in path_list:
            _require_type("paths", path, str, PathLike)
        report = self.admin.import_files(path_list, **options)
        if train and not options.get("dry_run") and self._plugin_runtime is None:
            self.train(options.get("progress", ignore_progress))
        return report

    def sync_sites(self, *, train: bool = True) -> list[SyncResult]:
        """Read every URL source again, and train as `import_files` does if one has changed."""
        self._require_open()
        results = self.admin.sync_sites()
        if train and self._plugin_runtime is None and any(result.change_id for result in results):
            self.train()
        return results

    def teach(self, question: str, answer: str) -> EditResult:
        """Add an entry, or replace the answer of a known question and its paraphrases. It takes effect at once."""
        self._require_open()
        _require_type("question", question, str)
        _require_type("answer", answer, str)
        return self.admin.teach_answer(question, answer)

    def edit(self, entry_id: int, **changes: Unpack[EntryChanges]) -> EditResult:
        self._require_open()
        _require_type("entry_id", entry_id, int)
        for name, value in changes.items():
            if name in _ENTRY_CHANGE_TYPES and value is not None:
                _require_type(name, value, *_ENTRY_CHANGE_TYPES[name])
        return self.admin.update_entry(entry_id, **changes)

    def export(
        self,
        path: Path | str,
        *,
        log_filter: LogFilter = UNFILTERED,
        include_answered: bool = False,
        knowledge: bool = False,
        force: bool = False,
    ) -> int:
        """Write the low-confidence log, or the FAQ, to a .csv, .xlsx or .jsonl file. Return the row count."""
        self._require_open()
        self.reports.check_output_path(Path(path), force=force)
        return self.reports.write_export(Path(path), ExportSelection(log_filter, include_answered, knowledge))

    def train(self, progress: ProgressCallback = ignore_progress) -> None:
        """Bring the index and the seq2seq up to date."""
        self._require_open()
        self.load_engine(progress).train(progress)

    def erase_user(self, qualified_user_id: str) -> ErasureResult:
        """Erase a user from the database and its backups, and delete every derived file that may quote them."""
        from askwell.bots.privacy.user import erase_user
        from askwell.engine.text.validation import replace_invalid_characters

        self._require_open()
        platform, _, user_id = replace_invalid_characters(str(qualified_user_id)).strip().partition(":")
        if not platform or not user_id:
            raise ValidationError("Name the user with their platform, such as telegram:42 or slack:U024BE7LH.")
        result = erase_user(self.database, platform.lower(), user_id)
        delete_subdirectories(self.directory.temporary_path)  # a killed process may have left an export
        if result.rows.phrasings:
            delete_subdirectories(self.directory.derived_path)
        return result

    def close(self) -> None:
        """Finish the plugins' queued messages, stop training, and release the database and the models."""
        if self._plugin_runtime:
            self._plugin_runtime.close()
        self._is_closed = True
        if self._engine:
            self._engine.close()
        self.database.close()

    @cached_property
    def admin(self) -> AdminService:
        from askwell.bots.services.admin import AdminService

        return AdminService(
            self.database, self.directory.temporary_path, _API_NAME, allow_private_urls=self.settings.allow_private_urls
        )

    @cached_property
    def answers(self) -> AnswerService:
        from askwell.bots.services.answer import AnswerService

        return AnswerService(self.load_engine, self.database, self.settings.fallback_message)

    @property
    def engine(self) -> Engine:
        return self.load_engine()

    def load_engine(self, progress: ProgressCallback = ignore_progress, *, defer_downloads: bool = False) -> Engine:
        """The first call opens the engine, which may download an encoder and build the index."""
        with self._engine_lock:
            if self._engine is None:
                from askwell.engine.engine import Engine

                path, options = self.directory.derived_path, self.settings.options
                self._engine = Engine.open(self.database, path, options, progress, defer_downloads=defer_downloads)
            return self._engine

    def create_runtime(self) -> BotRuntime:
        from askwell.bots.delivery.runtime import BotRuntime
        from askwell.bots.delivery.sync_scheduler import SyncScheduler
        from askwell.bots.handlers.context import HandlerContext
        from askwell.bots.rate_limit import RateLimiter
        from askwell.bots.router import EventRouter

        settings = self.settings
        console_url = settings.public_console_url if settings.console or settings.console_url else None
        access = self._create_access_policy()
        context = HandlerContext(self.database, access, self.answers, self.reports, self.admin, console_url)
        router = EventRouter(context, RateLimiter(settings.messages_per_minute))
        sync_scheduler = SyncScheduler(self.admin, settings.sync_interval_hours)
        return BotRuntime(router, self.load_engine_for_serving, self._redactor, settings.retention_days, sync_scheduler)

    def create_console_services(self, listeners: Sequence[Listener] = ()) -> ConsoleServices:
        from askwell.bots.services.review.cluster_cache import ClusterCache
        from askwell.bots.web.console.services import ConsoleServices

        return ConsoleServices(
            database=self.database,
            access=self._create_access_policy(),
            admin=self.admin,
            answers=self.answers,
            reports=self.reports,
            load_engine=self.load_engine_for_serving,
            clusters=ClusterCache(self.database, self.load_engine_for_serving, self.directory.derived_path),
            erase_user=self.erase_user,
            options=self.settings.options,
            public_url=self.settings.public_console_url,
            listeners=listeners,
        )

    @property
    def plugin_runtime(self) -> EmbeddedRuntime:
        """The runtime that this object's plugins share. The first access starts its thread."""
        from askwell.bots.delivery.embedded import EmbeddedRuntime

        self._require_open()
        with self._runtime_lock:
            if self._plugin_runtime is None:
                self._plugin_runtime = EmbeddedRuntime(self.create_runtime(), self.settings.platforms, self._redactor)
            return self._plugin_runtime

    def _create_access_policy(self) -> AccessPolicy:
        from askwell.bots.access import AccessPolicy

        settings = self.settings
        return AccessPolicy(
            audiences={name: platform.audience for name, platform in settings.platforms.items()},
            allow_external_users=settings.slack_outsiders,
            admins=settings.admins,
            admin_chat=settings.admin_chat,
            help_channels=settings.help_channels,
        )

    def load_engine_for_serving(self, progress: ProgressCallback = ignore_progress) -> Engine:
        """A host bot must keep running without an encoder. Background training retries the download."""
        from askwell.engine.engine import Engine

        try:
            return self.load_engine(progress, defer_downloads=True)
        except EncoderError as error:
            logger.warning("%s Answering without an encoder until then.", error)
            self._engine = Engine(self.database, self.directory.derived_path, self.settings.options, ignore_progress)
            return self._engine

    def _require_open(self) -> None:
        if self._is_closed:
            raise ConflictError("This Askwell is closed. Create another with Askwell.from_settings.")


def _require_type(name: str, value: object, *expected_types: type) -> None:
    if not isinstance(value, expected_types):
        type_names = " or ".join(expected_type.__name__ for expected_type in expected_types)
        raise ValidationError(f"{name} must be of type {type_names}, not {type(value).__name__}.")
