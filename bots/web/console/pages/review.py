"""The Review page's first queue: unanswered questions, grouped by meaning."""

import re

from aiohttp import web

from askwell.bots.services.review.candidates import find_nearest_options, search_options
from askwell.bots.services.review.groups import GroupRanking
from askwell.bots.services.review.resolution import AlreadyReviewedError, resolve_questions
from askwell.bots.web.console.period import get_period_days
from askwell.bots.web.console.request import ConsoleRequest, get_error_status
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.conversations.search import load_exchange
from askwell.engine.errors import ConflictError, NotFoundError, ValidationError
from askwell.engine.importer.resolution import Resolution
from askwell.engine.knowledge.editing import validate_answer

DEFAULT_DAYS = 7
PAGE_SIZE = 20
EARLIER_MESSAGE_COUNT, LATER_MESSAGE_COUNT = 2, 2
_NUMBER = re.compile(r"\b[0-9]{1,18}\b")
routes = RouteTable("review")


@routes.get("/review")
def show_queue(request: ConsoleRequest) -> web.Response:
    return _render_queue(request, request.get_query("group"))


@routes.post("/review/resolve")
def resolve_group(request: ConsoleRequest) -> web.Response:
    action, group = request.get_field("action"), request.get_field("group")
    if action == "search":  # part of the same form, so that the selection and the draft are kept
        return _render_queue(request, group)
    log_ids = parse_numbers(",".join(request.get_fields("phrasing")))
    next_path, translator = request.get_next_path("/review"), request.translator
    try:
        if action == "ignore":
            resolution = Resolution()
        elif action == "answer":
            resolution = Resolution(request.get_field("question"), validate_answer(request.get_field("answer")))
        else:
            resolution = Resolution(request.get_field("question"), entry_id=request.get_integer_field("entry_id"))
        result = resolve_questions(request.services.database, log_ids, resolution, author=request.user_id)
    except AlreadyReviewedError as error:
        return request.redirect(next_path, Flash(translator.translate_message(str(error)), is_error=True))
    except (ValidationError, ConflictError, NotFoundError) as error:
        return _render_queue(request, group, translator.translate_message(str(error)), get_error_status(error))
    flash = request.build_change_flash(result.summary, result.change_id)
    if result.conflict_count:
        warning = translator.translate_count(
            result.conflict_count,
            "{count} phrasing is stored in another entry, which still answers it.",
            "{count} phrasings are stored in other entries, which still answer them.",
        )
        flash = flash._replace(text=f"{flash.text} — {warning}")
    return request.redirect(next_path, flash)


def parse_numbers(text: str) -> list[int]:
    return list(map(int, _NUMBER.findall(text)))


def get_position(request: ConsoleRequest, item_count: int) -> int:
    """After an action, the item that followed has the same position."""
    position = next(iter(parse_numbers(request.get_query("position"))), 0)
    return max(0, min(position, item_count - 1))


def get_page_positions(position: int, item_count: int) -> range:
    start = position - position % PAGE_SIZE
    return range(start, min(start + PAGE_SIZE, item_count))


def _render_queue(request: ConsoleRequest, group_id: str, error: str | None = None, status: int = 200) -> web.Response:
    """`group_id` is the id of any log row in the group to select."""
    services, days = request.services, get_period_days(request, DEFAULT_DAYS)
    snapshot = services.clusters.get_snapshot(days)
    values: dict[str, object] = {"days": days, "snapshot": snapshot, "error": error, "group": None}
    if snapshot.assignments is not None and (ranking := GroupRanking(snapshot.assignments)):
        found_position = next(map(ranking.find_position, parse_numbers(group_id)), None)
        position = get_position(request, len(ranking)) if found_position is None else found_position
        draft = request.form if found_position is not None else {}  # a draft must not move to another group
        search_text, engine = request.get_field("search").strip() if draft else "", services.load_engine()
        with services.database.read() as connection:
            if group := ranking.load_groups(connection, range(position, position + 1), None).get(position):
                values |= {
                    "group": group,
                    "groups": ranking.load_groups(connection, get_page_positions(position, len(ranking)), 3),
                    "position": position,
                    "item_count": len(ranking),
                    "page_size": PAGE_SIZE,
                    "has_draft": bool(draft),
                    "selected_ids": set(parse_numbers(",".join(request.get_fields("phrasing")))),
                    "search_text": search_text,
                    "records": load_exchange(connection, group.log_id, EARLIER_MESSAGE_COUNT, LATER_MESSAGE_COUNT),
                    "options": search_options(connection, engine, search_text)
                    if search_text
                    else find_nearest_options(connection, engine, group),
                }
    return request.render("review/index.html.j2", status=status, **values)
