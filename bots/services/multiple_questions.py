"""Answering each distinct question in one message."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from askwell.bots.services.intents import strip_courtesies
from askwell.engine.followups.resolver import answer_in_context
from askwell.engine.results import AnswerResult, Keyword, Turn, compute_mean_credit
from askwell.engine.text.utterances import split_questions

if TYPE_CHECKING:
    from askwell.engine.engine import Engine

_MIN_RESTATEMENT_COVERAGE = 0.7


def answer_message(engine: Engine, text: str, history: Sequence[Turn]) -> list[AnswerResult]:
    """Return one result for each distinct question. If there is only one, its `question` is all of `text`."""
    stripped_text = strip_courtesies(text)
    whole = _answer_whole(engine, text, stripped_text, history)
    if len(questions := split_questions(stripped_text)) == 1:
        return [whole]
    results: list[AnswerResult] = []
    for question in questions:
        turns = [*history, *map(Turn.from_result, results)]
        results.append(answer_in_context(engine, question, turns))
    is_partial = _is_partial(whole, results)
    if whole.is_exact_match and not is_partial:
        return [whole]
    if is_partial and whole.answer is not None:  # a trailing "Please help." can make that sentence's part fall back
        results = [_reuse_answer(whole, result) for result in results]
    results = _remove_restatements(results, None if is_partial else whole)
    answered = [result for result in results if result.answer is not None]
    if len(results) > 1 and (answered or whole.answer is None):
        return _limit_suggestions(results)
    return [replace(answered[0], question=text) if answered and whole.answer is None else whole]


def _answer_whole(engine: Engine, text: str, stripped_text: str, history: Sequence[Turn]) -> AnswerResult:
    """Prefer the result without courtesies, unless `text` is a stored question or alone has an answer."""
    if stripped_text == text or engine.is_stored_question(text):
        return answer_in_context(engine, text, history)
    result = answer_in_context(engine, stripped_text, history)
    if result.answer is None and (whole := answer_in_context(engine, text, history)).answer is not None:
        return whole
    return replace(result, question=text)


def _is_partial(whole: AnswerResult, results: Sequence[AnswerResult]) -> bool:
    """Whether the engine answered the message by one sentence alone, which says nothing about the other questions."""
    words, word_sets = _get_keywords(whole), [_get_keywords(result) for result in results]
    omits_words = any(word_set - words for word_set in word_sets)
    return words == word_sets[-1] or (omits_words and any(words <= word_set for word_set in word_sets))


def _reuse_answer(whole: AnswerResult, result: AnswerResult) -> AnswerResult:
    is_same_sentence = _get_keywords(whole) <= _get_keywords(result)
    return replace(whole, question=result.question) if is_same_sentence and result.answer is None else result


def _get_keywords(result: AnswerResult) -> set[str]:
    return {keyword.word for keyword in result.confidence.keywords}


def _remove_restatements(results: Sequence[AnswerResult], whole: AnswerResult | None) -> list[AnswerResult]:
    """A restatement has the same answer as another question, or has none but only words that a sent entry covers."""
    sent_ids = {result.entry_id for result in results if result.entry_id}
    whole_keywords = whole.confidence.keywords if whole and whole.entry_id in sent_ids else ()
    distinct: dict[int | str, AnswerResult] = {}
    for result in results:
        is_near_sent = bool(result.suggestions) and result.suggestions[0].entry_id in sent_ids
        coverage = result.keyword_confidence if is_near_sent else _compute_coverage(result, whole_keywords)
        if result.answer is not None or coverage < _MIN_RESTATEMENT_COVERAGE:
            distinct.setdefault(result.entry_id or result.question, result)
    return list(distinct.values())


def _compute_coverage(result: AnswerResult, whole_keywords: Sequence[Keyword]) -> float:
    """The weighted credit that the words of `result` got from the whole message's entry."""
    words = _get_keywords(result)
    return compute_mean_credit([keyword for keyword in whole_keywords if keyword.word in words])


def _limit_suggestions(results: Sequence[AnswerResult]) -> list[AnswerResult]:
    """A reply has one list of suggestions, so that "the second one" is unambiguous. It repeats no sent answer."""
    sent_ids, limited, has_suggestions = {result.entry_id for result in results}, [], False
    for result in results:
        suggestions = tuple(entry for entry in result.suggestions if entry.entry_id not in sent_ids)
        limited.append(replace(result, suggestions=() if has_suggestions else suggestions))
        has_suggestions |= bool(suggestions)
    return limited
