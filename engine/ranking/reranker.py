from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from askwell.engine.arrays import Floats, Ints
from askwell.engine.index.index import Index, Query
from askwell.engine.ranking.alignment import Alignment, align_words
from askwell.engine.ranking.confidence import compute_confidence
from askwell.engine.ranking.features import compute_features
from askwell.engine.ranking.likelihoods import Likelihoods
from askwell.engine.ranking.passages import PassageMatch
from askwell.engine.ranking.scorer import CROSS_LINGUAL_PROFILE, Scorer, get_passage_profile_name, get_profile_name
from askwell.engine.ranking.verification import Verifier
from askwell.engine.results import AnswerResult, Candidate, Confidence
from askwell.engine.retrieval.retriever import CandidateSet
from askwell.engine.seq2seq.model import Seq2Seq


@dataclass(frozen=True)
class Ranking:
    """The features of a candidate set. Every array is parallel to `entries`."""

    index: Index
    query: Query
    entries: Ints
    alignment: Alignment
    verifier: Verifier
    likelihoods: Likelihoods | None  # None without a seq2seq
    features: dict[str, Floats]
    passages: PassageMatch

    @classmethod
    def build(cls, index: Index, model: Seq2Seq | None, query: Query, candidates: CandidateSet) -> Self:
        alignment = align_words(index, query, candidates)
        passages = PassageMatch(index, query, candidates.text_query, candidates.entries, alignment)
        features = compute_features(index, query, candidates, alignment, passages)
        fingerprints = index.columns.entry_fingerprint[candidates.entries]
        likelihoods = Likelihoods(model, query, fingerprints) if model else None
        if passages.is_document_query:
            features |= passages.compute_features()
        elif likelihoods and -1 not in likelihoods.answer_ids.tolist():  # or it would penalize untrained entries
            features["seq2seq"] = likelihoods.compute_feature()
        verifier = Verifier(index, query, candidates.entries, alignment, passages)
        return cls(index, query, candidates.entries, alignment, verifier, likelihoods, features, passages)

    def compute_mean_prob_scores(self) -> Floats:
        """An untrained entry is scored by keyword match, so that a new answer takes effect immediately."""
        scores = self.features["query_exact_match"].copy()
        for position, mean_prob in self._compute_mean_probs(list(range(len(scores)))).items():
            scores[position] = mean_prob
        return scores

    def compute_fused_scores(self, scorers: Mapping[str, Scorer]) -> Floats:
        has_encoder = bool(self.index.encoder.width)
        profile = get_profile_name(has_encoder, has_mean_prob="seq2seq" in self.features)
        if has_encoder and not self.index.matches_language(self.entries[:1], self.query)[0]:
            profile = CROSS_LINGUAL_PROFILE
        if self.passages.is_document_query and (profile != CROSS_LINGUAL_PROFILE or self.passages.shares_vocabulary()):
            profile = get_passage_profile_name(has_encoder)
        scores = self.passages.raise_keyword_scores(scorers[profile].compute_scores(self.features))
        return self.verifier.adjust_scores(np.where(self.features["counter_example"], 0, scores))

    def build_candidates(self, scores: Floats) -> list[Candidate]:
        """The best candidate has a Mean-Prob if it is trained. The others have one if ranking has computed it."""
        columns, mean_probs = self.index.columns, self._compute_mean_probs([int(scores.argmax())])
        entry_ids, score_list = columns.entry_id[self.entries].tolist(), scores.tolist()
        feature_rows = np.array(list(self.features.values())).T.tolist()
        candidates = []
        for position, (title, answer) in enumerate(columns.get_titles_and_answers(self.entries)):
            features = dict(zip(self.features, feature_rows[position], strict=True))
            mean_prob = mean_probs.get(position)
            if mean_probs:
                features["mean_prob"] = mean_prob or 0.0
            candidates.append(Candidate(entry_ids[position], title, answer, score_list[position], mean_prob, features))
        return candidates

    def add_source(self, result: AnswerResult) -> AnswerResult:
        """Set the `passage` and the `source_url` of a `result` that sends one of these candidates."""
        if result.entry_id is None or result.answer is None:
            return result
        position = self.index.columns.entry_id[self.entries].tolist().index(result.entry_id)
        source_url = self.index.columns.get_source_url(int(self.entries[position]))
        return replace(result, passage=self.passages.find_quote(position, result.answer), source_url=source_url)

    def compute_confidence(self, position: int) -> Confidence:
        is_hit, cosines = self.alignment.hits[position], self.passages.get_word_similarities(position)
        comparison, conflict = self.verifier.compare(position), self.verifier.get_conflict(position)
        return compute_confidence(
            self.index, self.passages.weight_query(position), is_hit, cosines, comparison, conflict
        )

    def _compute_mean_probs(self, positions: list[int]) -> dict[int, float]:
        if not self.likelihoods:
            return {}
        self.likelihoods.decode_answers(positions)
        return self.likelihoods.mean_probs
