"""Knowledge: creating, editing and deleting an entry."""

from dataclasses import dataclass, replace
from typing import Self

from aiohttp import web

from askwell.bots.formatting.entry_text import format_entry
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import RichText, Span
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.errors import AskwellError, ConflictError, NotFoundError, StaleVersionError
from askwell.engine.knowledge import repository, versions
from askwell.engine.knowledge.models import MAX_ANSWER_LENGTH, Entry, EntryContent, clean_text, hash_text

_HISTORY_PAGE_SIZE = 10
routes = RouteTable("knowledge")


@dataclass(frozen=True)
class EntryForm:
    """The texts as they were typed. `questions` and `counter_examples` have one item on each line."""

    title: str = ""
    answer: str = ""
    questions: str = ""
    counter_examples: str = ""
    enabled: bool = True
    version: str = ""
    removed_phrasings: frozenset[str] = frozenset()

    @classmethod
    def from_entry(cls, entry: Entry) -> Self:
        title, *questions = map(_collapse_whitespace, entry.questions)
        counter_examples = "\n".join(map(_collapse_whitespace, entry.counter_examples))
        return cls(title, entry.answer, "\n".join(questions), counter_examples, entry.enabled, entry.version)

    @classmethod
    def from_request(cls, request: ConsoleRequest) -> Self:
        title, answer, questions, counter_examples = (
            clean_text(request.get_field(name)) for name in ("title", "answer", "questions", "counter_examples")
        )
        enabled, version = bool(request.get_field("enabled")), request.get_field("version")
        removed_phrasings = frozenset(request.get_fields("removed_phrasings"))
        return cls(title, answer, questions, counter_examples, enabled, version, removed_phrasings)

    def build_content(self, entry: Entry | None) -> EntryContent:
        """A stored question may contain line breaks. It is kept as it is, unless its line was edited."""
        stored_texts = (*entry.counter_examples, *entry.questions) if entry else ()
        stored = {_collapse_whitespace(text): text for text in stored_texts}

        def parse_lines(text: str) -> tuple[str, ...]:
            return tuple(stored.get(line, line) for line in map(str.strip, text.split("\n")) if line)

        questions = parse_lines(f"{self.title}\n{self.questions}")
        return EntryContent(self.answer, questions, parse_lines(self.counter_examples), self.enabled)


@routes.get("/knowledge/new")
def show_new_entry(request: ConsoleRequest) -> web.Response:
    return _render_editor(request, None, EntryForm(title=request.get_query("title")))


@routes.post("/knowledge/new")
def create_entry(request: ConsoleRequest) -> web.Response:
    form = EntryForm.from_request(request)
    if request.get_field("action") == "preview":
        return _render_editor(request, None, form)
    try:
        result = request.admin.create_entry(form.build_content(None))
    except AskwellError as error:
        return _render_editor(request, None, form, error)
    flash = request.build_change_flash(result.summary, result.change_id)
    return request.redirect(f"/knowledge/entries/{result.entry_id}", flash)


@routes.get("/knowledge/entries/{entry_id}")
def show_entry(request: ConsoleRequest) -> web.Response:
    entry = _load_entry(request)
    return _render_editor(request, entry, EntryForm.from_entry(entry))


@routes.post("/knowledge/entries/{entry_id}")
def save_entry(request: ConsoleRequest) -> web.Response:
    entry, form = _load_entry(request), EntryForm.from_request(request)
    if request.get_field("action") == "preview":
        return _render_editor(request, entry, form)
    removed = [text for text, _ in entry.asker_phrasings if _get_phrasing_id(text) in form.removed_phrasings]
    try:
        result = request.admin.replace_content(entry.id, form.build_content(entry), form.version, removed)
    except StaleVersionError as error:
        entry = _load_entry(request)  # the page shows this version, so the next save replaces it knowingly
        return _render_editor(request, entry, replace(form, version=entry.version), error)
    except NotFoundError:
        text = request.translator.translate("This entry was deleted after you opened it. Save to add it as a new one.")
        return _render_editor(request, None, form, ConflictError(text))
    except AskwellError as error:
        return _render_editor(request, entry, form, error)
    flash = Flash(request.translator.translate("There was nothing to change."))
    if result:
        flash = request.build_change_flash(result.summary, result.change_id)
    return request.redirect(f"/knowledge/entries/{entry.id}", flash)


@routes.post("/knowledge/entries/{entry_id}/delete")
def delete_entry(request: ConsoleRequest) -> web.Response:
    entry_id = request.get_path_id("entry_id")
    try:
        result = request.admin.delete_entry(entry_id, request.get_field("version"))
    except StaleVersionError as error:
        flash = Flash(request.translator.translate_message(str(error)), is_error=True)
        return request.redirect(f"/knowledge/entries/{entry_id}", flash)
    return request.redirect("/knowledge", request.build_change_flash(result.summary, result.change_id))


@routes.post("/knowledge/new/preview")
@routes.post("/knowledge/entries/{entry_id}/preview")
def render_preview(request: ConsoleRequest) -> web.Response:
    """The fragment that the editor's script requests while the admin types."""
    entry = _load_entry(request) if "entry_id" in request.http.match_info else None
    form = EntryForm.from_request(request)
    return request.render("knowledge/preview.html.j2", form=form, preview=_build_preview(request, entry, form))


def _build_preview(request: ConsoleRequest, entry: Entry | None, form: EntryForm) -> RichText:
    answer = form.answer[:MAX_ANSWER_LENGTH]
    if entry is None:
        return (Span(form.title + "\n", bold=True), *parse_markdown(answer))
    return format_entry(request.services.database, entry.id, form.title, answer, entry.source_url)


def _load_entry(request: ConsoleRequest) -> Entry:
    """A deleted entry has a page too, for its history."""
    entry_id = request.get_path_id("entry_id")
    with request.services.database.read() as connection:
        entry = repository.load_entries_by_id(connection, [entry_id]).get(entry_id)
        return entry or repository.require_entry(connection, entry_id)


def _render_editor(
    request: ConsoleRequest, entry: Entry | None, form: EntryForm, error: AskwellError | None = None
) -> web.Response:
    page_number, changes = request.get_page_number(), []
    if entry:
        with request.services.database.read() as connection:
            offset = (page_number - 1) * _HISTORY_PAGE_SIZE
            changes = versions.list_entry_changes(connection, entry, _HISTORY_PAGE_SIZE + 1, offset)
    return request.render(
        "knowledge/entry.html.j2",
        status=get_error_status(error) if error else 200,
        entry=entry,
        form=form,
        error=error and str(error),
        stored_form=EntryForm.from_entry(entry) if entry and isinstance(error, StaleVersionError) else None,
        phrasings={_get_phrasing_id(text): text for text, _ in entry.asker_phrasings} if entry else {},
        changes=changes[:_HISTORY_PAGE_SIZE],
        page_number=page_number,
        has_next=len(changes) > _HISTORY_PAGE_SIZE,
        preview=_build_preview(request, entry, form),
    )


def _get_phrasing_id(text: str) -> str:
    """A browser would change the line breaks of the text itself."""
    return str(hash_text(text))


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
