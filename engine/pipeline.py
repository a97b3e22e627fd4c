"""Answering one question: normalize, retrieve, rerank, apply the score and confidence thresholds, and suggest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from askwell.engine.comparison.coverage import is_restatement
from askwell.engine.encoder.encoder import LAST_LAYER
from askwell.engine.index.index import Index, Query
from askwell.engine.options import EngineOptions
from askwell.engine.preprocessing import build_clean_query, clean_message, select_clause
from askwell.engine.ranking.confidence import build_zero_confidence
from askwell.engine.ranking.reranker import Ranking
from askwell.engine.ranking.scorer import Scorer
from askwell.engine.results import AnswerResult, Candidate, Confidence, Outcome, QueryEmbedding
from askwell.engine.retrieval.retriever import retrieve_by_bm25, retrieve_by_ridge, retrieve_entry
from askwell.engine.seq2seq.generation import generate_reply, identify_answer
from askwell.engine.seq2seq.model import Seq2Seq
from askwell.engine.text.normalization import fold_text
from askwell.engine.text.tokenization import WordType

MAX_SUGGESTIONS = 3
MIN_SUGGESTION_SCORE = 0.03
MIN_UNMATCHED_SUGGESTION_SCORE = 0.05  # of the best candidate, if no word of the query has full credit
MIN_SUGGESTION_CONFIDENCE = 0.4
MIN_GENERATION_PROBABILITY = 0.9
MIN_GENERATION_SCORE = 0.55
MIN_CLAUSE_SCORE = 0.8  # for answering one clause, after the full message fell back


@dataclass(frozen=True)
class Pipeline:
    index: Index
    model: Seq2Seq | None
    model_is_current: bool
    options: EngineOptions
    scorers: Mapping[str, Scorer]

    def answer_question(self, question: str) -> AnswerResult:
        # The published formula counts every word, and a stored question may itself contain a greeting.
        if self.options.keywords == "exact" or self.index.find_exact_match(fold_text(question)) is not None:
            return self._answer_query(question, self.index.build_query(question))
        text = clean_message(self.index, question)
        result = self._answer_query(question, build_clean_query(self.index, text))
        if result.answer is None and not result.confidence.conflict and (clause := select_clause(self.index, text)):
            clause_result = self._answer_query(question, build_clean_query(self.index, clause))
            if clause_result.answer is not None and clause_result.score >= MIN_CLAUSE_SCORE:
                result = clause_result
        return replace(result, is_cleaned=True)

    def find_entry_by_answer(self, model: Seq2Seq, answer_id: int) -> int | None:
        """Return the index of the entry for `answer_id` in the model's corpus, or None if it was edited or deleted."""
        answer_ids = model.corpus.answer_ids
        return self.index.find_entry_by_fingerprint(answer_ids.keys[np.argmax(answer_ids.values == answer_id)])

    def _answer_query(self, question: str, query: Query) -> AnswerResult:
        if (entry := self.index.find_exact_match(query.text)) is not None:
            ranking = self._rank_entry(query, entry)
            [match] = ranking.build_candidates(np.ones(1))
            confidence = replace(ranking.compute_confidence(0), soft=1.0, exact=1.0, conflict=None)
            result = AnswerResult(question, "answered", match.answer, match.entry_id, (match,), (), confidence, 1.0)
            return ranking.add_source(result)

        embedding = QueryEmbedding(self.index.encoder.name, query.encoding.vectors[LAST_LAYER])
        is_fused = self.options.rerank == "fused"
        candidate_set = (retrieve_by_ridge if is_fused else retrieve_by_bm25)(self.index, query)
        if not candidate_set:
            return AnswerResult(question, confidence=build_zero_confidence(query), embedding=embedding)
        ranking = Ranking.build(self.index, self.model, query, candidate_set)
        scores = ranking.compute_fused_scores(self.scorers) if is_fused else ranking.compute_mean_prob_scores()
        candidates, order = ranking.build_candidates(scores), (-scores).argsort(kind="stable").tolist()
        confidence = ranking.compute_confidence(order[0])
        fallback = AnswerResult(
            question,
            candidates=tuple(candidates[position] for position in order),
            confidence=confidence,
            keyword_confidence=self._select_confidence(confidence),
        )

        if fallback.score >= self.options.threshold:
            accepted = self._accept_if_confident(fallback, "answered", candidates[order[0]])
        else:
            accepted = self._generate_answer(fallback, ranking, candidates)
        return (
            ranking.add_source(accepted)
            if accepted
            else replace(fallback, suggestions=self._select_suggestions(fallback, query), embedding=embedding)
        )

    def _select_suggestions(self, result: AnswerResult, query: Query) -> tuple[Candidate, ...]:
        confidence = result.confidence
        if not (content_words := {word.text for word in query.words if word.word_type != WordType.STOP}):
            return ()
        # BM25 retrieves only entries that share a word with the query, but vector search always returns candidates.
        is_off_topic = self.index.encoder.width and confidence.soft < MIN_SUGGESTION_CONFIDENCE
        has_match = any(keyword.credit == 1 and keyword.word in content_words for keyword in confidence.keywords)
        is_weak = not has_match and result.score < MIN_UNMATCHED_SUGGESTION_SCORE
        if (is_off_topic or is_weak) and not confidence.conflict:
            return ()
        top_candidates = result.candidates[:MAX_SUGGESTIONS]
        return tuple(candidate for candidate in top_candidates if candidate.score >= MIN_SUGGESTION_SCORE)

    def _rank_entry(self, query: Query, entry: int) -> Ranking:
        return Ranking.build(self.index, self.model, query, retrieve_entry(self.index, query, entry))

    def _with_confidence(self, result: AnswerResult, confidence: Confidence) -> AnswerResult:
        return replace(result, confidence=confidence, keyword_confidence=self._select_confidence(confidence))

    def _select_confidence(self, confidence: Confidence) -> float:
        return confidence.soft if self.options.keywords == "soft" else confidence.exact

    def _accept_if_confident(
        self, result: AnswerResult, outcome: Outcome, reply: Candidate | str
    ) -> AnswerResult | None:
        if result.keyword_confidence < self.options.min_confidence:
            return None
        if isinstance(reply, str):
            return replace(result, outcome=outcome, answer=reply)
        return replace(result, outcome=outcome, answer=reply.answer, entry_id=reply.entry_id)

    def _generate_answer(
        self, result: AnswerResult, ranking: Ranking, candidates: list[Candidate]
    ) -> AnswerResult | None:
        if not (likelihoods := ranking.likelihoods) or self.options.generation == "off":
            return None
        model = likelihoods.model
        # A stale model could generate the text of an edited or deleted answer.
        if self.options.generation == "open" and self.model_is_current:
            reply = generate_reply(model, likelihoods.encoder_state)
            if not reply or (entry := self.find_entry_by_answer(model, reply.nearest_answer_id)) is None:
                return None
            confidence = self._rank_entry(ranking.query, entry).compute_confidence(0)
            return self._accept_if_confident(self._with_confidence(result, confidence), "generated", reply.text)
        if result.score < MIN_GENERATION_SCORE:  # no candidate could be accepted below
            return None
        match = identify_answer(model, likelihoods.encoder_state)
        if not match or match.probability < MIN_GENERATION_PROBABILITY:
            return None
        for position in np.flatnonzero(likelihoods.answer_ids == match.answer).tolist():
            confidence, candidate = ranking.compute_confidence(position), candidates[position]
            # The seq2seq's probability says little below the score threshold, so the terms must agree as well.
            comparison = ranking.verifier.compare(position)
            if candidate.score >= MIN_GENERATION_SCORE and comparison and is_restatement(comparison):
                return self._accept_if_confident(self._with_confidence(result, confidence), "generated", candidate)
        return None
