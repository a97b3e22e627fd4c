from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from askwell.engine.arrays import select_top_k
from askwell.engine.seq2seq.corpus import END, MAX_ANSWER_TOKENS, START, UNKNOWN
from askwell.engine.seq2seq.model import EncoderState, Seq2Seq

type Tokens = tuple[int, ...]


class Hypothesis(NamedTuple):
    tokens: Tokens
    log_prob: float


def run_beam_search(
    model: Seq2Seq, encoded: EncoderState, is_finished: Callable[[Tokens], bool] = lambda _: False, beam_width: int = 4
) -> list[Hypothesis]:
    """Return hypotheses in descending probability. Each ends at END, or earlier if `is_finished` returns True."""
    beam, states = [Hypothesis((), 0.0)], encoded.state
    finished: list[Hypothesis] = []
    while beam:
        previous_tokens = np.array([tokens[-1] if tokens else START for tokens, _ in beam])
        log_probs, states = model.decode(encoded, states, previous_tokens[None], np.arange(len(beam)))
        log_probs[:, [START, UNKNOWN]] = -np.inf
        totals = (log_probs + np.array([log_prob for _, log_prob in beam], np.float32)[:, None]).ravel()
        parents, next_beam = [], []
        for index in select_top_k(totals, beam_width - len(finished)).tolist():
            parent, token = divmod(index, log_probs.shape[1])
            hypothesis = Hypothesis((*beam[parent].tokens, token), float(totals[index]))
            if token == END or len(hypothesis.tokens) == MAX_ANSWER_TOKENS or is_finished(hypothesis.tokens):
                finished.append(hypothesis)
            else:
                parents.append(parent)
                next_beam.append(hypothesis)
        beam, states = next_beam, states[parents]
    return sorted(finished, key=lambda hypothesis: -hypothesis.log_prob)
