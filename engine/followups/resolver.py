"""Choosing between a question as it was asked and the same question completed from the context.

The supplied words come from the entry's own title, so the completed question's score is inflated. A logistic model
estimates whether that reading is right, and its estimate replaces the score.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from askwell.engine.followups.subject import (
    FollowUp,
    compute_idf_by_key,
    extract_turn_words,
    extract_words,
    find_subject,
)
from askwell.engine.index.index import Index
from askwell.engine.options import EngineOptions
from askwell.engine.results import AnswerResult, Turn, compute_mean_credit
from askwell.engine.text.tokenization import Word

if TYPE_CHECKING:
    from askwell.engine.engine import Engine

WEIGHTS_FILE = files("askwell.engine.followups") / "weights.json"
MIN_SELF_CONTAINED_SCORE = 0.9  # above it, an answered question with no pronoun or conjunction ignores the context
MIN_FOLLOW_UP_SCORE = 0.15  # below it, the question is logged as a new topic
THRESHOLD_MARGIN = 0.08  # a wrong follow-up costs more than a fallback, after which the user can restate it
MAX_LOGIT = 7.0


class Completion(NamedTuple):
    """The completed question's result, with the keyword confidence of the question's own words."""

    result: AnswerResult
    features: dict[str, float]


def answer_in_context(engine: Engine, question: str, history: Sequence[Turn]) -> AnswerResult:
    """`history` is oldest first. A result that used it has `followed_question` set."""
    standalone = engine.ask(question)
    if completion := complete_question(engine, standalone, history):
        return select_result(standalone, completion, load_weights(), engine.options)
    return standalone


def complete_question(engine: Engine, standalone: AnswerResult, history: Sequence[Turn]) -> Completion | None:
    if not history or standalone.is_exact_match or (pipeline := engine.get_pipeline(standalone.question)) is None:
        return None
    index = pipeline.index
    follow_up = FollowUp.parse(index.lexicon, standalone.question)
    if standalone.answer is not None and standalone.score >= MIN_SELF_CONTAINED_SCORE and not follow_up.has_reference:
        return None
    subject = find_subject(index, follow_up, standalone.candidates, history)
    if not subject or not (result := pipeline.answer_question(follow_up.complete(subject))).candidates:
        return None
    confidence = min(result.keyword_confidence, _compute_own_confidence(result, subject, engine.options))
    features = _compute_features(index, follow_up, standalone, result, history[-1])
    question, followed_question = standalone.question, history[-1].question
    result = replace(result, question=question, keyword_confidence=confidence, followed_question=followed_question)
    return Completion(result, features)


def select_result(
    standalone: AnswerResult, completion: Completion, weights: Mapping[str, float], options: EngineOptions
) -> AnswerResult:
    result, features = completion
    score = 1 / (1 + math.exp(-sum(weight * features[name] for name, weight in weights.items())))
    best, *others = result.candidates
    best = replace(best, score=score)
    result = replace(result, candidates=(best, *(replace(entry, score=min(entry.score, score)) for entry in others)))
    min_score = options.threshold + THRESHOLD_MARGIN
    passes_thresholds = score >= min_score and result.keyword_confidence >= options.min_confidence
    if result.entry_id == best.entry_id and passes_thresholds:
        is_better = standalone.answer is None or (score > standalone.score and result.entry_id != standalone.entry_id)
        return result if is_better else standalone
    if standalone.answer is not None or score < max(standalone.score, MIN_FOLLOW_UP_SCORE):
        return standalone
    suggestions = result.suggestions or (best,)
    return replace(
        result, outcome="fallback", answer=None, entry_id=None, passage=None, source_url=None, suggestions=suggestions
    )


@cache
def load_weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


def _compute_own_confidence(result: AnswerResult, subject: Sequence[Word], options: EngineOptions) -> float:
    """The context must never lift a reply past the keyword threshold, so its words are left out."""
    supplied_texts = {word.text for word in subject}
    keywords = [keyword for keyword in result.confidence.keywords if keyword.word not in supplied_texts]
    if options.keywords == "exact":
        return sum(keyword.hit for keyword in keywords) / (len(keywords) or 1)
    return compute_mean_credit(keywords)


def _compute_features(
    index: Index, follow_up: FollowUp, standalone: AnswerResult, completed: AnswerResult, turn: Turn
) -> dict[str, float]:
    best = completed.candidates[0]
    own_keys, title_keys, context_keys = (
        {word.key for word in words}
        for words in (
            follow_up.words,
            extract_words(index.lexicon, best.title),
            extract_turn_words(index.lexicon, turn),
        )
    )
    idf = compute_idf_by_key(index, own_keys | title_keys | context_keys)

    def compute_coverage(keys: set[int], covering_keys: set[int]) -> float:
        return math.fsum(idf[key] for key in keys & covering_keys) / (math.fsum(idf[key] for key in keys) or 1)

    own_score = next((entry.score for entry in standalone.candidates if entry.entry_id == best.entry_id), 0.0)
    return {
        "bias": 1.0,
        "completed_score": _compute_logit(best.score),
        "own_score": _compute_logit(own_score),
        "standalone_score": _compute_logit(standalone.score),
        "has_reference": float(follow_up.has_reference),
        "word_count": math.log1p(len(own_keys)),
        "question_in_title": compute_coverage(own_keys, title_keys),
        "question_in_context": compute_coverage(own_keys, context_keys),
        "title_from_context": compute_coverage(title_keys, context_keys - own_keys),
        "context_in_title": compute_coverage(context_keys, title_keys),
        "is_repeat": float(best.title == turn.topic),
    }


def _compute_logit(probability: float) -> float:
    return max(-MAX_LOGIT, min(MAX_LOGIT, math.log((probability + 1e-9) / (1 - probability + 1e-9))))
