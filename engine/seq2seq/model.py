"""Seq2seq inference, which depends only on ONNX Runtime."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import onnxruntime

from askwell.engine.arrays import Floats, Ints, load_arrays, sum_by_group
from askwell.engine.onnx.session import open_session
from askwell.engine.seq2seq import corpus
from askwell.engine.seq2seq.corpus import START, Corpus, build_model_inputs


class EncoderState(NamedTuple):
    memory: Floats  # (words, hidden)
    state: Floats  # (1, hidden): the decoder's initial state


@dataclass(frozen=True)
class Seq2Seq:
    encoder: onnxruntime.InferenceSession
    decoder: onnxruntime.InferenceSession
    vocabulary: list[str]
    corpus: Corpus

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls(
            open_session(directory / corpus.ENCODER_FILE),
            open_session(directory / corpus.DECODER_FILE),
            json.loads((directory / corpus.VOCABULARY_FILE).read_bytes()),
            load_arrays(Corpus, directory / corpus.CORPUS_PREFIX),
        )

    def encode(self, keys: Ints, word_vectors: Floats) -> EncoderState:
        question = build_model_inputs(self.corpus.word_ids, keys, word_vectors)
        return EncoderState(*self.encoder.run(None, {"question": question}))

    def decode(self, encoded: EncoderState, states: Floats, previous: Ints, positions: Ints) -> tuple[Floats, Floats]:
        """Return next-token log probabilities and states at the flat `positions` of `previous` (tokens, answers)."""
        inputs = {"memory": encoded.memory, "state": states, "previous": previous, "positions": positions}
        log_probs, states = self.decoder.run(None, inputs)
        return log_probs, states

    def compute_likelihoods(
        self, encoded: EncoderState, answer_ids: Ints, *, prefix_only: bool = False
    ) -> tuple[Floats, Floats]:
        """Return each answer's Mean-Prob (its mean token probability), and its unique prefix's log probability."""
        prefix_lengths = self.corpus.prefix_lengths[answer_ids]
        lengths = prefix_lengths if prefix_only else self.corpus.lengths[answer_ids]
        tokens = self.corpus.tokens[answer_ids, : max(lengths.tolist())].T  # (tokens, answers)
        previous = np.full(tokens.shape, START)
        previous[1:] = tokens[:-1]
        steps, answers = (np.arange(len(tokens))[:, None] < lengths).nonzero()
        states = encoded.state.repeat(len(answer_ids), axis=0)
        distributions, _ = self.decode(encoded, states, previous, steps * len(answer_ids) + answers)
        log_probs = distributions[np.arange(len(distributions)), tokens[steps, answers]]
        prefix_log_probs = sum_by_group(answers, log_probs * (steps < prefix_lengths[answers]))
        return sum_by_group(answers, np.exp(log_probs)) / lengths, prefix_log_probs
