"""`POST /v1/ask`."""

import asyncio
import hmac
import time

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from askwell.bots import metrics
from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import Asker
from askwell.bots.web.server import build_json_response
from askwell.engine.errors import StorageError

PLATFORM = "http"
_PRINTABLE = r"^[^\x00-\x1f]*$"


class AskRequest(BaseModel, coerce_numbers_to_str=True):
    question: str
    user: str = Field("", max_length=200, pattern=_PRINTABLE)
    chat: str = Field("", max_length=200, pattern=_PRINTABLE)
    conversation: str | None = Field(None, max_length=200, pattern=_PRINTABLE)


def build_ask_route(answers: AnswerService, token: str) -> web.RouteDef:
    async def handle_request(request: web.Request) -> web.Response:
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(credentials.encode(errors="replace"), token.encode()):
            problem = {"error": "Send ASKWELL_API_TOKEN as a bearer token."}
            return build_json_response(problem, status=401, headers={"WWW-Authenticate": "Bearer"})
        try:
            body = AskRequest.model_validate_json(await request.read())
        except ValidationError as error:
            detail = error.errors()[0]
            cause = f"{detail['loc'][0] if detail['loc'] else 'body'}: {detail['msg']}"
            return build_json_response({"error": f'Send JSON like {{"question": "..."}} ({cause}).'}, status=400)
        asker = Asker.from_request(PLATFORM, body.chat or body.conversation or "", body.user, body.conversation)
        start_time = time.perf_counter()
        try:
            answer = await asyncio.to_thread(answers.answer_question, body.question, asker)
        except StorageError:
            return build_json_response({"error": "The database is unavailable. Try again."}, status=503)
        metrics.record_answer(PLATFORM, answer.log_outcome, time.perf_counter() - start_time)
        if answer.log_outcome == "refused":
            return build_json_response({"error": answer.reply}, status=422)
        return build_json_response(answer.to_json())

    return web.post("/v1/ask", handle_request)
