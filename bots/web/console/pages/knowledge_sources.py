"""Knowledge: the sources, and importing a file or a site with a preview first."""

from collections.abc import Callable

from aiohttp import web

from askwell.bots.adapter import FILE_TOO_LARGE_MESSAGE, MAX_FILE_BYTES
from askwell.bots.storage import console_imports
from askwell.bots.storage.uploads import Upload
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.errors import AskwellError, ConflictError, NotFoundError, ValidationError
from askwell.engine.knowledge import versions
from askwell.engine.text.validation import replace_invalid_characters

_SOURCES_PATH = "/knowledge/sources"
_MAX_RECENT_JOBS = 8
_MAX_FORM_OVERHEAD_BYTES = 64 * 1024
_MAX_FILE_NAME_LENGTH = 255
routes = RouteTable("knowledge")


@routes.get(_SOURCES_PATH)
def list_sources(request: ConsoleRequest, error: AskwellError | None = None) -> web.Response:
    with request.services.database.read() as connection:
        jobs = console_imports.list_recent_jobs(connection, _MAX_RECENT_JOBS)
    sites = {site.source: site for site in request.admin.list_sites()}
    return request.render(
        "knowledge/sources.html.j2",
        status=get_error_status(error) if error else 200,
        error=error and str(error),
        source_counts=dict.fromkeys(sites, 0) | request.admin.count_entries_by_source(),
        sites=sites,
        jobs=jobs,
        max_file_bytes=MAX_FILE_BYTES,
        file_too_large_message=FILE_TOO_LARGE_MESSAGE,
    )


@routes.post("/knowledge/sources/file", max_body_bytes=MAX_FILE_BYTES + _MAX_FORM_OVERHEAD_BYTES)
def preview_file(request: ConsoleRequest) -> web.Response:
    return _start_job(request, lambda: request.services.imports.preview_file(request.admin, _read_upload(request)))


@routes.post("/knowledge/sources/site")
def preview_site(request: ConsoleRequest) -> web.Response:
    url = request.get_field("url").strip()
    return _start_job(request, lambda: request.services.imports.preview_site(request.admin, url))


@routes.post("/knowledge/sources/sync")
def sync_site(request: ConsoleRequest) -> web.Response:
    return _start_job(request, lambda: request.services.imports.sync_site(request.admin, request.get_field("source")))


@routes.post("/knowledge/sources/stop")
def stop_syncing(request: ConsoleRequest) -> web.Response:
    request.admin.stop_syncing(source := request.get_field("source"))
    text = request.translator.translate("{source} is no longer synced. Its entries stay.", source=source)
    return request.redirect(_SOURCES_PATH, Flash(text))


@routes.get("/knowledge/imports/{job_id}")
def show_job(request: ConsoleRequest) -> web.Response:
    with request.services.database.read() as connection:
        if (job := console_imports.get_job(connection, request.get_path_id("job_id"))) is None:
            raise NotFoundError(request.translator.translate("This import was cancelled, or has expired."))
        change_id = job.details.get("change_id")
        change = versions.require_change(connection, change_id) if change_id else None
    return request.render("knowledge/import.html.j2", job=job, change=change)


@routes.post("/knowledge/imports/{job_id}/confirm")
def confirm_job(request: ConsoleRequest) -> web.Response:
    job_id = request.get_path_id("job_id")
    request.services.imports.confirm_job(request.admin, job_id, replace=bool(request.get_field("replace")))
    return request.redirect(f"/knowledge/imports/{job_id}")


@routes.post("/knowledge/imports/{job_id}/cancel")
def cancel_job(request: ConsoleRequest) -> web.Response:
    with request.services.database.write() as connection:
        if not console_imports.delete_job(connection, request.get_path_id("job_id")):
            raise ConflictError(request.translator.translate("This import was already confirmed or cancelled."))
    return request.redirect(_SOURCES_PATH, Flash(request.translator.translate("Cancelled. Nothing was imported.")))


def _start_job(request: ConsoleRequest, create_job: Callable[[], int]) -> web.Response:
    try:
        return request.redirect(f"/knowledge/imports/{create_job()}")
    except (ValidationError, ConflictError) as error:
        return list_sources(request, error)


def _read_upload(request: ConsoleRequest) -> Upload:
    if not isinstance(field := request.form.get("file"), web.FileField):
        raise ValidationError(request.translator.translate("Choose a file first."))
    if len(content := field.file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise ValidationError(FILE_TOO_LARGE_MESSAGE)
    return Upload(replace_invalid_characters(field.filename)[-_MAX_FILE_NAME_LENGTH:], content)
