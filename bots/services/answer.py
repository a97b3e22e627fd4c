"""Answering and logging one message, for chats, the terminal, the HTTP API and the Python API."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from askwell.bots import strings
from askwell.bots.services.counter_examples import enforce_counter_examples
from askwell.bots.services.intents import Intent, detect_intent, parse_selection
from askwell.bots.services.multiple_questions import answer_message
from askwell.bots.services.results import AnswerPart, Asker, LoggedAnswer, PendingAnswer
from askwell.engine.conversations.context import ConversationContext, load_context
from askwell.engine.conversations.feedback import Feedback
from askwell.engine.database.connection import Database
from askwell.engine.errors import InvalidQuestionError
from askwell.engine.followups.resolver import answer_in_context
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.results import AnswerResult, Candidate, Confidence, Turn
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.utterances import is_generic_question
from askwell.engine.text.validation import detect_language, replace_invalid_characters, validate_question
from askwell.engine.text.word_lists import STOP_WORDS

if TYPE_CHECKING:
    from askwell.engine.engine import Engine

_MAX_ALTERNATIVES = 3
_MIN_ALTERNATIVE_SCORE = 0.002
_INTENT_REPLIES: dict[Intent, strings.LocalizedString] = {
    "human": strings.HANDOFF_UNAVAILABLE,
    "failure": strings.FAILURE_WITHOUT_CONTEXT,
    "success": strings.SUCCESS_REPLY,
    "thanks": strings.THANKS_REPLY,
    "goodbye": strings.GOODBYE,
    "greeting": strings.GREETING,
    "acknowledgement": strings.ACKNOWLEDGEMENT_REPLY,
}


@dataclass(frozen=True)
class AnswerService:
    load_engine: Callable[[], Engine]
    database: Database
    fallback_message: str | None = None

    def answer_question(self, text: str, asker: Asker) -> LoggedAnswer:
        answer = self.prepare_answer(text, asker.conversation)
        with self.database.write() as connection:
            return answer.save(connection, asker)

    def prepare_answer(self, text: str, conversation: str | None = None) -> PendingAnswer:
        context = load_context(self.database, conversation) if conversation else ConversationContext()
        return self.prepare_answer_with_context(text, context)

    def prepare_answer_with_context(self, text: str, context: ConversationContext) -> PendingAnswer:
        engine, start_time = self.load_engine(), time.perf_counter()
        try:
            question = validate_question(text)
        except InvalidQuestionError as error:
            reply = strings.REFUSED_IN_CHINESE if detect_language(text) == "zh" else str(error)
            result = AnswerResult(replace_invalid_characters(text))
            return PendingAnswer(result.question, (AnswerPart(result, reply, "refused"),))
        answer = self._answer_selection(engine, question, context) or self._answer_intent(engine, question, context)
        if answer is None:
            results = answer_message(engine, question, context.history)
            answer = PendingAnswer(question, tuple(map(self._build_part, results)))
        return replace(answer, latency_ms=(time.perf_counter() - start_time) * 1000)

    def _build_part(self, result: AnswerResult) -> AnswerPart:
        result = enforce_counter_examples(self.database, result)
        fallback = self.fallback_message or strings.FALLBACK(detect_language(result.question))
        return AnswerPart(result, fallback if result.answer is None else result.answer, result.outcome)

    def _answer_selection(self, engine: Engine, text: str, context: ConversationContext) -> PendingAnswer | None:
        turn = max(reversed(context.last_message), key=lambda turn: bool(turn.suggested_entry_ids), default=None)
        if turn is None or (index := parse_selection(text, len(entry_ids := turn.suggested_entry_ids))) is None:
            return None
        if (text.isdecimal() and not entry_ids) or engine.is_stored_question(text):
            return None
        with self.database.read() as connection:
            entry = get_entry(connection, entry_ids[index]) if entry_ids and index < len(entry_ids) else None
        if entry is None or not entry.enabled:
            reply = strings.INVALID_SELECTION(detect_language(turn.question))
            return PendingAnswer(text, (AnswerPart(AnswerResult(text), reply, "courtesy"),), "selection", turn)
        candidate = Candidate(entry.id, entry.title, entry.answer, 1.0, None, {})
        result = AnswerResult(text, "answered", entry.answer, entry.id, (candidate,), (), Confidence(1.0, 1.0), 1.0)
        result = replace(result, source_url=entry.source_url, followed_question=turn.question)
        part = AnswerPart(result, entry.answer, "courtesy")
        return PendingAnswer(text, (part,), "selection", turn, Feedback(pressed_entry_id=entry.id))

    def _answer_intent(self, engine: Engine, text: str, context: ConversationContext) -> PendingAnswer | None:
        if (intent := detect_intent(text)) is None:
            return None
        if self._overrides_intent(stored := engine.ask(text), intent, has_context=bool(context.history)):
            return PendingAnswer(text, (self._build_part(stored),))
        turn, language = _find_target_turn(context, intent), detect_language(text)
        reply, feedback = _INTENT_REPLIES[intent](language), None
        result = AnswerResult(text, followed_question=turn.question if turn else None)
        if turn and intent == "failure":
            if turn.entry_id:
                result = replace(result, suggestions=self._find_alternatives(engine, turn, context))
                feedback = Feedback(vote=-1, suggested_entry_ids=[entry.entry_id for entry in result.suggestions])
            reply = (strings.FAILURE_REPLY if result.suggestions else strings.FAILURE_WITHOUT_ALTERNATIVES)(language)
        elif turn and turn.entry_id and intent == "success":
            feedback = Feedback(vote=1)
        return PendingAnswer(text, (AnswerPart(result, reply, "courtesy"),), intent, turn, feedback)

    def _overrides_intent(self, stored: AnswerResult, intent: Intent, *, has_context: bool) -> bool:
        """A stored question with the same words wins. "Still broken" must not match "the modem is still broken"."""
        if stored.entry_id is None:
            return False
        if stored.is_exact_match or not (has_context or intent in ("failure", "success")):
            return True
        with self.database.read() as connection:
            entry = get_entry(connection, stored.entry_id)
        if entry and intent in map(detect_intent, entry.questions):
            return True
        return intent == "human" and stored.confidence.exact == 1

    def _find_alternatives(self, engine: Engine, turn: Turn, context: ConversationContext) -> tuple[Candidate, ...]:
        """The related candidates for `turn`, without any that was already sent for it."""
        earlier_turns = [other for other in context.history if other.log_id < turn.log_id]
        result = answer_in_context(engine, turn.question, earlier_turns)
        # Beside a confident answer every other score is near zero, so a shared keyword also counts as related.
        words = {keyword.word for keyword in result.confidence.keywords} - STOP_WORDS
        keywords = [word for word in words if len(word) > 1 and not is_generic_question(word)]
        others = [
            entry
            for entry in result.candidates
            if entry.entry_id != turn.entry_id
            and (entry.score >= _MIN_ALTERNATIVE_SCORE or any(word in fold_text(entry.title) for word in keywords))
            and (not turn.suggested_entry_ids or entry.entry_id in turn.suggested_entry_ids)
        ]
        return tuple(others[:_MAX_ALTERNATIVES])


def _find_target_turn(context: ConversationContext, intent: Intent) -> Turn | None:
    """Of a message's questions, feedback refers to an answered one, and a request for a person to an unanswered one."""
    if intent not in ("failure", "success", "human"):
        return None
    turns = reversed(context.last_message)
    return max(turns, key=lambda turn: (turn.entry_id is None) == (intent == "human"), default=None)
