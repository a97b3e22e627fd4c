import numpy as np
import pytest

from askwell.engine.preprocessing import build_clean_query
from askwell.engine.ranking import likelihoods
from askwell.engine.ranking.likelihoods import Likelihoods


def create_likelihoods(bot):
    pipeline = bot.engine.get_pipeline("")
    query = build_clean_query(pipeline.index, "refund for an order")
    return Likelihoods(pipeline.model, query, pipeline.index.columns.entry_fingerprint[np.arange(10)])


def test_answers_past_the_token_limit_are_scored_by_their_prefix(lexical_bot):
    scored = create_likelihoods(lexical_bot)
    feature = scored.compute_feature()
    mean_probs, prefix_log_probs = scored.model.compute_likelihoods(scored.encoder_state, scored.answer_ids)
    leader_count, lengths = len(scored.mean_probs), scored.model.corpus.lengths[scored.answer_ids]
    assert lengths[:leader_count].sum() <= likelihoods.MAX_DECODED_TOKENS < lengths[: leader_count + 1].sum()
    assert list(scored.mean_probs.values()) == pytest.approx(mean_probs[:leader_count], rel=1e-4)
    mean_probs[leader_count:] = mean_probs[:leader_count].min()
    assert feature == pytest.approx(np.maximum(prefix_log_probs, -10) / 10 + 0.1 * mean_probs, abs=1e-4)


def test_answer_decoded_alone_has_the_same_mean_prob(lexical_bot):
    alone, together = create_likelihoods(lexical_bot), create_likelihoods(lexical_bot)
    alone.decode_answers([7])
    together.decode_answers(list(range(10)))
    assert alone.mean_probs == pytest.approx({7: together.mean_probs[7]}, rel=1e-4)
