"""Generating text, and matching it to a stored answer."""

from typing import NamedTuple

import numpy as np

from askwell.engine.arrays import Ints
from askwell.engine.seq2seq.beam_search import Tokens, run_beam_search
from askwell.engine.seq2seq.corpus import END
from askwell.engine.seq2seq.model import EncoderState, Seq2Seq


class AnswerMatch(NamedTuple):
    answer: int  # its id in the model's corpus
    probability: float


class GeneratedReply(NamedTuple):
    text: str
    nearest_answer_id: int


def identify_answer(model: Seq2Seq, encoded: EncoderState) -> AnswerMatch | None:
    """Decode until the output is a prefix of exactly one stored answer. Return None if it matches none."""
    answers_by_prefix: dict[Tokens, Ints] = {(): np.arange(len(model.corpus.tokens))}

    def match_prefix(prefix: Tokens) -> Ints:
        answer_ids = answers_by_prefix[prefix[:-1]]  # beam search has already tested the parent hypothesis
        answers_by_prefix[prefix] = answer_ids[model.corpus.tokens[answer_ids, len(prefix) - 1] == prefix[-1]]
        return answers_by_prefix[prefix]

    tokens, log_prob = run_beam_search(model, encoded, lambda prefix: len(match_prefix(prefix)) <= 1)[0]
    answer_ids = match_prefix(tokens)
    return AnswerMatch(int(answer_ids[0]), float(np.exp(log_prob))) if len(answer_ids) == 1 else None


def generate_reply(model: Seq2Seq, encoded: EncoderState) -> GeneratedReply | None:
    """Decode free text. Return None if no non-empty hypothesis reaches END."""
    hypotheses = run_beam_search(model, encoded)
    complete = [hypothesis for hypothesis in hypotheses if hypothesis.tokens[-1] == END and len(hypothesis.tokens) > 1]
    if not complete:
        return None
    tokens, _ = max(complete, key=lambda hypothesis: hypothesis.log_prob / len(hypothesis.tokens))  # length-normalized
    is_generated = np.zeros(len(model.vocabulary), bool)
    is_generated[list(tokens[:-1])] = True
    overlap = is_generated[model.corpus.tokens].sum(axis=1)
    nearest_answer_id = int(np.argmax(overlap / (model.corpus.lengths + len(tokens))))
    return GeneratedReply("".join(model.vocabulary[token] for token in tokens).strip(), nearest_answer_id)
