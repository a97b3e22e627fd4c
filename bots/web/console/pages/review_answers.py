"""The Review page's second queue: sent answers that are worth checking."""

from aiohttp import web

from askwell.bots.services.review.resolution import AlreadyReviewedError
from askwell.bots.services.review.sent_answers import load_sent_answers, record_verdict
from askwell.bots.web.console.pages import review
from askwell.bots.web.console.period import get_period_days
from askwell.bots.web.console.request import ConsoleRequest
from askwell.bots.web.console.routing import RouteTable
from askwell.bots.web.console.session import Flash
from askwell.engine.conversations.search import load_exchange
from askwell.engine.knowledge.repository import require_entry
from askwell.export.statistics import compute_first_day

routes = RouteTable("review")


@routes.get("/review/sent")
def show_queue(request: ConsoleRequest) -> web.Response:
    services, days = request.services, get_period_days(request, review.DEFAULT_DAYS)
    with services.database.read() as connection:
        answers = load_sent_answers(connection, services.options, compute_first_day(days))
        if not answers:
            return request.render("review/sent.html.j2", days=days, answer=None)
        position = review.get_position(request, len(answers))
        answer = answers[position]
        records = load_exchange(connection, answer.log_id, review.EARLIER_MESSAGE_COUNT, review.LATER_MESSAGE_COUNT)
        entry = require_entry(connection, answer.entry_id)
    return request.render(
        "review/sent.html.j2",
        days=days,
        answer=answer,
        answers={index: answers[index] for index in review.get_page_positions(position, len(answers))},
        position=position,
        item_count=len(answers),
        page_size=review.PAGE_SIZE,
        records=records,
        entry=entry,
    )


@routes.post("/review/sent/{log_id}/{verdict:right|wrong}")
def mark_answer(request: ConsoleRequest) -> web.Response:
    next_path, translator = request.get_next_path("/review/sent"), request.translator
    log_id, is_right = request.get_path_id("log_id"), request.http.match_info["verdict"] == "right"
    try:
        result = record_verdict(request.services.database, log_id, is_right=is_right, author=request.user_id)
    except AlreadyReviewedError as error:
        return request.redirect(next_path, Flash(translator.translate_message(str(error)), is_error=True))
    flash = request.build_change_flash(result.summary, result.change_id)
    if not result.entry.enabled:
        note = translator.translate("The entry had no other question, so it is now disabled.")
        flash = flash._replace(text=f"{flash.text} — {note}")
    return request.redirect(next_path, flash)
