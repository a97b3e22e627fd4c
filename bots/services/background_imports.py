"""Previews, imports and syncs that run in a thread and record their progress in the database."""

import logging
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from askwell.bots.services.admin import AdminService, ImportOptions
from askwell.bots.storage import console_imports, uploads
from askwell.bots.storage.console_imports import ImportJob, ImportKind, ImportState
from askwell.bots.storage.uploads import Upload
from askwell.engine.errors import AskwellError, ConflictError, NotFoundError, StorageError, ValidationError
from askwell.engine.importer.sites.urls import is_url, parse_site_url
from askwell.engine.knowledge.models import Entry
from askwell.engine.progress import ProgressCallback

if TYPE_CHECKING:
    from askwell.engine.importer.report import ImportReport

MAX_RUNNING_JOBS = 3  # of all replicas together
HEARTBEAT_INTERVAL_SECONDS = 1.0
_STOP_TIMEOUT_SECONDS = 1.0
_MAX_SAMPLE_COUNT, _MAX_SAMPLE_LENGTH = 10, 2000
_LOCK_NAME = "console imports"
logger = logging.getLogger(__name__)


class _ImportCancelled(BaseException):
    """Like `CancelledError`, it must propagate through `except Exception`."""


class ImportRunner:
    """The methods that start a job return its id at once. `admin` determines its author and its address policy."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []
        self._lock = threading.Lock()

    def preview_file(self, admin: AdminService, upload: Upload) -> int:
        return self._create_job(admin, "file", upload.name, "previewing", upload)

    def preview_site(self, admin: AdminService, url: str) -> int:
        if not is_url(url):  # anything else would be imported as a local path
            raise ValidationError("Give a URL that starts with http:// or https://.")
        return self._create_job(admin, "site", str(parse_site_url(url)), "previewing")

    def sync_site(self, admin: AdminService, source: str) -> int:
        return self._create_job(admin, "sync", source, "importing")

    def confirm_job(self, admin: AdminService, job_id: int, *, replace: bool = False) -> None:
        """Start the import of a previewed job. For any other job, as after a double click, this does nothing."""
        with admin.database.write(_LOCK_NAME) as connection:
            _require_capacity(connection)
            job = console_imports.update_job(connection, job_id, "previewed", "importing", {})
        if job:
            self._start_worker(_Worker(admin, job, replace))

    def stop(self) -> None:
        """Cancel the jobs that are still reading. If the process exits during a save, that change is rolled back."""
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        for worker in self._workers:
            worker.is_cancelled = True
        for worker in self._workers:
            worker.join(max(0, deadline - time.monotonic()))

    def _create_job(
        self, admin: AdminService, kind: ImportKind, name: str, state: ImportState, upload: Upload | None = None
    ) -> int:
        with admin.database.write(_LOCK_NAME) as connection:
            _require_capacity(connection)
            upload_id = uploads.save_upload(connection, upload, admin.author) if upload else None
            job = console_imports.insert_job(connection, admin.author, kind, name, state, upload_id)
        self._start_worker(_Worker(admin, job, replace=False))
        return job.id

    def _start_worker(self, worker: _Worker) -> None:
        with self._lock:
            worker.start()
            self._workers = [*filter(_Worker.is_alive, self._workers), worker]


class _Worker(threading.Thread):
    def __init__(self, admin: AdminService, job: ImportJob, replace: bool) -> None:
        super().__init__(name="askwell-import", daemon=True)
        self.is_cancelled = False
        self._admin, self._job, self._replace = admin, job, replace
        self._progress: dict[str, Any] = {}
        self._finished = threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._send_heartbeats, name="askwell-import-heartbeat", daemon=True).start()
        job = self._job
        state: ImportState = "failed"
        try:
            details = _run_job(self._admin, job, self._replace, self._record_progress)
            state = "previewed" if job.state == "previewing" else "finished"
        except _ImportCancelled:
            details = {"error": "Askwell was stopped before this finished. Nothing was imported."}
        except AskwellError as error:
            details = {"error": str(error)}
        except Exception as error:
            logger.exception("The console's import %s failed.", job.id)
            details = {"error": f"It failed with {type(error).__name__}; the bot's log has more."}
        self._finished.set()
        with suppress(StorageError), self._admin.database.write() as connection:  # or else it counts as interrupted
            console_imports.update_job(connection, job.id, job.state, state, details)
            if job.upload_id and state != "previewed":
                uploads.delete_upload(connection, job.upload_id)

    def _record_progress(self, stage: str, completed: int, total: int) -> None:
        is_saved = stage == "Saving" and completed == total
        if self.is_cancelled and not is_saved:
            raise _ImportCancelled
        self._progress = {"stage": stage, "completed": completed, "total": total}

    def _send_heartbeats(self) -> None:
        """A separate thread, because parsing or saving a large file reports no progress for a long time."""
        job = self._job
        while not self._finished.wait(HEARTBEAT_INTERVAL_SECONDS):
            with suppress(StorageError), self._admin.database.write() as connection:
                if not console_imports.update_job(connection, job.id, job.state, job.state, self._progress):
                    self.is_cancelled = True


def _require_capacity(connection: Connection) -> None:
    if console_imports.count_running_jobs(connection) >= MAX_RUNNING_JOBS:
        raise ConflictError(f"{MAX_RUNNING_JOBS} imports are already running. Try again when one has finished.")


def _run_job(admin: AdminService, job: ImportJob, replace: bool, progress: ProgressCallback) -> dict[str, Any]:
    if job.kind == "sync":
        [result] = admin.sync_sites([job.name], progress=progress)
        return _summarize_report(result.report) | {"status": result.status, "lines": result.format_lines()}
    options = ImportOptions(dry_run=job.state == "previewing", replace=replace, progress=progress)
    if job.upload_id is None:
        return _summarize_report(admin.import_files([job.name], **options))
    with admin.database.read() as connection:
        upload = uploads.get_upload(connection, job.upload_id)
    if upload is None:
        raise NotFoundError("That file was imported, cancelled or left too long. Send it again.")
    return _summarize_report(admin.import_upload(upload.name, upload.content, **options))


def _summarize_report(report: ImportReport | None) -> dict[str, Any]:
    """The parts of `report` that the console shows, as JSON."""
    if report is None:
        return {}

    def summarize_entry(entry: Entry, before: Entry | None = None) -> dict[str, Any]:
        answer, old_answer = entry.answer[:_MAX_SAMPLE_LENGTH], before and before.answer[:_MAX_SAMPLE_LENGTH]
        return {"title": entry.title, "answer": answer, "old_answer": old_answer}

    plan = report.plan
    return {
        "change_id": report.change_id,
        "is_empty": plan.is_empty,
        "counts": {
            "added": report.added_count,
            "changed": report.updated_count,
            "removed": report.removed_count,
            "unchanged": report.unchanged_count,
            "skipped": report.skipped_count,
            "missing": len(report.missing),
        },
        "samples": {
            "added": [summarize_entry(entry) for entry in plan.added[:_MAX_SAMPLE_COUNT]],
            "changed": [summarize_entry(after, before) for before, after in plan.changed[:_MAX_SAMPLE_COUNT]],
            "removed": [summarize_entry(entry) for entry in plan.removed[:_MAX_SAMPLE_COUNT]],
            "missing": [summarize_entry(entry) for entry in report.missing[:_MAX_SAMPLE_COUNT]],
        },
        "has_warnings": bool(report.warnings or report.review.ambiguous_questions),
        "lines": report.format_lines(),
    }
