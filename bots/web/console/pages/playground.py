"""Playground: asking as a user would, with the evidence for the reply. Nothing is logged."""

from aiohttp import web

from askwell.bots.handlers.questions import format_answer_part
from askwell.bots.services.playground import replay_conversation
from askwell.bots.services.results import AnswerPart
from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.engine.errors import InvalidQuestionError
from askwell.engine.knowledge import repository
from askwell.engine.text.validation import detect_language, validate_question

MAX_EARLIER_MESSAGES = 6  # each is answered again on every request
_EXAMPLE_COUNT = 3
routes = RouteTable("playground")


@routes.get("/playground")
def show_playground(request: ConsoleRequest) -> web.Response:
    return _render_conversation(request, [], request.get_query("question"))


@routes.post("/playground")
def ask_question(request: ConsoleRequest) -> web.Response:
    earlier_messages = request.get_fields("earlier")[-MAX_EARLIER_MESSAGES:] if request.get_field("follow_up") else []
    return _render_conversation(request, earlier_messages, request.get_field("question"))


def _render_conversation(request: ConsoleRequest, earlier_messages: list[str], question: str) -> web.Response:
    services, messages, error = request.services, earlier_messages, None
    if question or request.http.method == "POST":
        try:
            messages = [*earlier_messages, validate_question(question)]
        except InvalidQuestionError as invalid_question:
            error = str(invalid_question)

    def format_reply(part: AnswerPart) -> object:
        return format_answer_part(services.database, part, detect_language(part.result.question))

    with services.database.read() as connection:
        examples = [] if messages else repository.search_entries(connection, "", _EXAMPLE_COUNT).entries
    return request.render(
        "playground/index.html.j2",
        status=422 if error else 200,
        error=error,
        question=question if error else "",
        messages=messages,
        answers=list(replay_conversation(services.answers, messages)),
        format_reply=format_reply,
        examples=examples,
        options=services.options,
    )
