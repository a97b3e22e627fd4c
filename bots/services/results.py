"""The reply to one message, before and after it is logged."""

import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import blake2b
from typing import Literal, NamedTuple, Self, TypedDict

from sqlalchemy import Connection

from askwell.bots.services.intents import Intent
from askwell.engine.conversations.feedback import Feedback, record_feedback
from askwell.engine.conversations.repository import insert_log_row
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.results import AnswerResult, Outcome, Turn
from askwell.engine.text.validation import replace_invalid_characters

type LogOutcome = Outcome | Literal["courtesy", "refused"]


class Asker(NamedTuple):
    platform: str
    chat_id: str
    user_id: str
    conversation: str | None = None  # a key that is unique across platforms; None disables context

    @classmethod
    def from_request(cls, platform: str, chat_id: str, user_id: str, conversation: str | int | None) -> Self:
        """For an API, whose caller chooses the ids. An empty `conversation` disables context."""
        chat_id, user_id = (replace_invalid_characters(str(value)) for value in (chat_id, user_id))
        # Hashed, because a caller's ids may exceed the size limit of a database index.
        key = blake2b(json.dumps([chat_id, user_id, str(conversation)]).encode(), digest_size=16).hexdigest()
        return cls(platform, chat_id, user_id, None if conversation in (None, "") else f"{platform}:{key}")


class Suggestion(TypedDict):
    question: str
    answer: str


@dataclass(frozen=True)
class LoggedAnswer:
    """The fields of `askwell ask --json`, followed by the engine's full result."""

    question: str
    outcome: Outcome
    reply: str
    title: str | None  # the stored question that `reply` answers
    source_url: str | None
    passage: str | None
    best: str | None  # the best candidate's answer, even on a fallback
    score: float
    mean_prob: float | None
    keyword_confidence: float
    exact_confidence: float
    suggestions: list[Suggestion]
    entry_id: int | None
    log_id: int
    followed_question: str | None
    intent: Intent | None
    parts: list[LoggedAnswer]  # one for each question, if the message had several
    log_outcome: LogOutcome = field(repr=False)
    result: AnswerResult = field(repr=False)

    def to_json(self) -> dict[str, object]:
        fields = {name: value for name, value in vars(self).items() if name not in ("log_outcome", "result")}
        return fields | {"parts": [part.to_json() for part in self.parts]}


class AnswerPart(NamedTuple):
    result: AnswerResult
    reply: str
    outcome: LogOutcome


@dataclass(frozen=True)
class PendingAnswer:
    """An answer that is not logged yet, so that the caller can choose the transaction."""

    question: str
    parts: tuple[AnswerPart, ...]
    intent: Intent | None = None
    target_turn: Turn | None = None  # the earlier question that `intent` refers to
    feedback: Feedback | None = None  # to record on `target_turn`
    latency_ms: float = 0.0

    @property
    def main_index(self) -> int:
        """The index of the first part that has an answer, or else 0."""
        return next((index for index, part in enumerate(self.parts) if part.result.answer is not None), 0)

    @property
    def main_part(self) -> AnswerPart:
        return self.parts[self.main_index]

    def with_reply(self, reply: str) -> Self:
        return replace(self, parts=tuple(part._replace(reply=reply) for part in self.parts))

    def save(self, connection: Connection, asker: Asker) -> LoggedAnswer:
        if self.target_turn and self.feedback:
            record_feedback(connection, self.target_turn.log_id, self.feedback)
        time = get_utc_now()
        answers = [self._save_part(connection, asker, part, time) for part in self.parts]
        if len(answers) == 1:
            return answers[0]
        reply = "\n\n".join(f"{answer.title or answer.question}\n{answer.reply}" for answer in answers)
        suggestions = next((answer.suggestions for answer in reversed(answers) if answer.suggestions), [])
        return replace(
            answers[self.main_index], question=self.question, reply=reply, suggestions=suggestions, parts=answers
        )

    def _save_part(self, connection: Connection, asker: Asker, part: AnswerPart, time: datetime) -> LoggedAnswer:
        result = part.result
        log_id = insert_log_row(
            connection,
            result,
            reply=part.reply,
            latency_ms=self.latency_ms,
            outcome=part.outcome,
            time=time,
            **asker._asdict(),
        )
        return LoggedAnswer(
            question=result.question,
            outcome=result.outcome,
            reply=part.reply,
            title=result.title,
            source_url=result.source_url,
            passage=result.passage,
            best=result.best_candidate.answer if result.best_candidate else None,
            score=result.score,
            mean_prob=result.mean_prob,
            keyword_confidence=result.keyword_confidence,
            exact_confidence=result.confidence.exact,
            suggestions=[Suggestion(question=entry.title, answer=entry.answer) for entry in result.suggestions],
            entry_id=result.entry_id,
            log_id=log_id,
            followed_question=result.followed_question,
            intent=self.intent,
            parts=[],
            log_outcome=part.outcome,
            result=result,
        )
