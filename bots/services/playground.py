"""Answering a conversation without logging it. Its context is rebuilt in memory, as the log would provide it."""

from collections.abc import Iterator, Sequence

from askwell.bots.services.answer import AnswerService
from askwell.bots.services.results import PendingAnswer
from askwell.engine.conversations.context import MAX_TURNS, ConversationContext
from askwell.engine.results import Turn


def replay_conversation(answers: AnswerService, messages: Sequence[str]) -> Iterator[PendingAnswer]:
    context = ConversationContext()
    for message in messages:
        yield (answer := answers.prepare_answer_with_context(message, context))
        context = _apply_feedback(context, answer) if answer.feedback else _add_turns(context, answer)


def _add_turns(context: ConversationContext, answer: PendingAnswer) -> ConversationContext:
    results = [part.result for part in answer.parts if part.outcome not in ("courtesy", "refused")]
    first_id = max((turn.log_id for turn in context.history), default=0) + 1
    turns = tuple(
        Turn.from_result(result)._replace(
            log_id=log_id, suggested_entry_ids=[item.entry_id for item in result.suggestions]
        )
        for log_id, result in enumerate(results, first_id)
    )
    return ConversationContext((*context.history, *turns)[-MAX_TURNS:], turns) if turns else context


def _apply_feedback(context: ConversationContext, answer: PendingAnswer) -> ConversationContext:
    feedback, title = answer.feedback or {}, answer.main_part.result.title

    def update_turn(turn: Turn, new_question: str | None = None) -> Turn:
        if not answer.target_turn or turn.log_id != answer.target_turn.log_id:
            return turn
        turn = turn._replace(
            entry_id=feedback.get("pressed_entry_id", turn.entry_id),
            suggested_entry_ids=feedback.get("suggested_entry_ids", turn.suggested_entry_ids),
        )
        return (
            turn._replace(question=new_question, followed_question=None, topic=new_question) if new_question else turn
        )

    history = tuple(update_turn(turn, title) for turn in context.history)
    return ConversationContext(history, tuple(map(update_turn, context.last_message)))
