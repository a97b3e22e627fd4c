"""A pretrained sentence encoder, run by ONNX Runtime."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from askwell.engine.arrays import Floats, normalize_vectors
from askwell.engine.artifacts import verify_checksums
from askwell.engine.blas import multiply_matrices
from askwell.engine.encoder.centering import CENTERING_SENTENCES
from askwell.engine.encoder.download import GRAPH_FILE, get_cache_directory, install_encoder
from askwell.engine.encoder.tokenizer import Tokenizer, find_token_spans, load_tokenizer
from askwell.engine.errors import EncoderError
from askwell.engine.onnx.session import AdaptiveSession
from askwell.engine.progress import ProgressCallback
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.tokenization import TokenizedText

LAST_LAYER, MIDDLE_LAYER = 0, 1  # the last layer is more semantic; the middle one keeps more surface form
_CONSTANT_INPUTS = {"attention_mask": 1, "token_type_ids": 0}  # which a graph from another exporter may require


@dataclass(frozen=True, slots=True)
class Encoding:
    vectors: Floats  # (2, dimension): unit vectors for LAST_LAYER and MIDDLE_LAYER
    word_vectors: Floats  # (words, dimension): unit vectors, or zero for words after the truncation limit


class Encoder(Protocol):
    name: str
    width: int

    def encode(self, tokenized: TokenizedText) -> Encoding: ...


class NullEncoder:
    """Returns zero-dimensional vectors, whose cosines are 0, so that callers need no special case."""

    name = "none"
    width = 0

    def encode(self, tokenized: TokenizedText) -> Encoding:
        return Encoding(np.zeros((2, 0), np.float32), np.zeros((len(tokenized.words), 0), np.float32))


class OnnxEncoder:
    def __init__(self, name: str, tokenizer: Tokenizer, session: AdaptiveSession) -> None:
        self.name, self._tokenizer, self._session = name, tokenizer, session
        outputs = session.output_names
        self._output_names = [outputs[0], "middle_state" if "middle_state" in outputs else outputs[0]]
        inputs = session.input_names
        self._constant_inputs = {name: value for name, value in _CONSTANT_INPUTS.items() if name in inputs}
        means = [self._compute_hidden_states(text)[0].mean(axis=1, keepdims=True) for text in CENTERING_SENTENCES]
        self._mean_state = np.mean(means, axis=0)
        self.width: int = self._mean_state.shape[-1]

    @classmethod
    def load(cls, name: str, progress: ProgressCallback) -> Self:
        directory = get_cache_directory(name)
        try:
            if not verify_checksums(directory):
                install_encoder(name, progress)
            return cls(name, load_tokenizer(directory), AdaptiveSession(directory / GRAPH_FILE))
        except EncoderError:
            raise
        except Exception as error:  # the model parsers and ONNX Runtime have no common error class
            raise EncoderError(name, f"{type(error).__name__}: {format_excerpt(str(error), 200)}") from error

    def encode(self, tokenized: TokenizedText) -> Encoding:
        states, tokens = self._compute_hidden_states(tokenized.text)
        states -= self._mean_state
        pooling = build_pooling_matrix(tokenized.spans, find_token_spans(tokenized.text, tokens))
        pooled = normalize_vectors(np.array([multiply_matrices(pooling, layer) for layer in states]))
        return Encoding(pooled[:, 0], normalize_vectors(pooled[LAST_LAYER, 1:] + pooled[MIDDLE_LAYER, 1:]))

    def _compute_hidden_states(self, text: str) -> tuple[Floats, list[str]]:
        ids, tokens = self._tokenizer(text)
        batch = np.array([ids], np.int64)
        inputs = {name: np.full_like(batch, value) for name, value in self._constant_inputs.items()}
        layers = self._session.run(self._output_names, inputs | {"input_ids": batch})
        return np.concatenate(layers), tokens  # (2, tokens + 2, dimension)


def build_pooling_matrix(word_spans: Sequence[tuple[int, int]], token_spans: Sequence[tuple[int, int]]) -> Floats:
    """Row 0 sums all tokens, the two special ones too. Each further row sums the tokens that overlap one word."""
    matrix = np.zeros((1 + len(word_spans), len(token_spans) + 2), np.float32)
    matrix[0] = 1
    starts, ends = [start for start, _ in token_spans], [end for _, end in token_spans]
    for row, (start, end) in enumerate(word_spans, 1):
        matrix[row, 1 + bisect_right(ends, start) : 1 + bisect_left(starts, end)] = 1
    return matrix


def is_installed(name: str) -> bool:
    return name == NullEncoder.name or get_cache_directory(name).is_dir()
