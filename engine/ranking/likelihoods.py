"""The seq2seq's likelihood of each candidate's answer."""

from functools import cached_property

import numpy as np

from askwell.engine.arrays import Floats, Ints
from askwell.engine.index.index import Query
from askwell.engine.seq2seq.model import EncoderState, Seq2Seq

MIN_PREFIX_LOG_PROB = -10.0  # lower values carry no ranking signal
MEAN_PROB_WEIGHT = 0.1  # a higher weight favors long answers, whose later tokens are independent of the query
MAX_DECODED_TOKENS = 120  # two answers of the maximum length


class Likelihoods:
    """Arrays are parallel to the candidates. Time grows with the decoded tokens, so answers are decoded on demand."""

    def __init__(self, model: Seq2Seq, query: Query, fingerprints: Ints) -> None:
        self.model, self._query = model, query
        self.answer_ids = model.corpus.answer_ids.get(fingerprints, default=-1)  # -1 for an untrained entry
        self.mean_probs: dict[int, float] = {}  # by position, for the answers that have been decoded

    @cached_property
    def encoder_state(self) -> EncoderState:
        return self.model.encode(self._query.sequence_keys, self._query.encoding.word_vectors)

    def decode_answers(self, positions: list[int]) -> None:
        """Add those of `positions` that are trained to `mean_probs`."""
        if positions := [each for each in positions if each not in self.mean_probs and self.answer_ids[each] >= 0]:
            mean_probs, _ = self.model.compute_likelihoods(self.encoder_state, self.answer_ids[positions])
            self.mean_probs.update(zip(positions, mean_probs.tolist(), strict=True))

    def compute_feature(self) -> Floats:
        """Requires that every candidate is trained.

        The leading candidates are decoded whole. The others are decoded only through their unique prefix, and are
        assigned the lowest Mean-Prob of the leaders.
        """
        model, state, answer_ids = self.model, self.encoder_state, self.answer_ids
        leader_count = model.corpus.lengths[answer_ids].cumsum().searchsorted(MAX_DECODED_TOKENS, "right")
        mean_probs, prefix_log_probs = model.compute_likelihoods(state, answer_ids[:leader_count])
        self.mean_probs.update(enumerate(mean_probs.tolist()))
        if len(other_ids := answer_ids[leader_count:]):
            _, other_log_probs = model.compute_likelihoods(state, other_ids, prefix_only=True)
            mean_probs = np.append(mean_probs, mean_probs.min().repeat(len(other_ids)))
            prefix_log_probs = np.append(prefix_log_probs, other_log_probs)
        prefix_scores: Floats = np.maximum(prefix_log_probs, MIN_PREFIX_LOG_PROB) / -MIN_PREFIX_LOG_PROB
        return prefix_scores + MEAN_PROB_WEIGHT * mean_probs
