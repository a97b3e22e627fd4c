"""The data format that training and inference share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Floats, Ints, KeyMap

START, END, UNKNOWN = 0, 1, 2  # special answer token ids
BUCKETS = ((5, 5), (5, 10), (10, 15), (20, 30), (45, 60))  # (question, answer) lengths, from Qiu et al. (2017)
MAX_QUESTION_WORDS, MAX_ANSWER_TOKENS = BUCKETS[-1]
ENCODER_FILE, DECODER_FILE = "encoder.onnx", "decoder.onnx"
VOCABULARY_FILE, CORPUS_PREFIX = "vocabulary.json", "corpus"


@dataclass(frozen=True)
class Corpus:
    word_ids: KeyMap  # question word key -> id from 1. Empty if the inputs are an encoder's vectors
    answer_ids: KeyMap  # keyed by entry fingerprint, so that an edited entry counts as untrained
    tokens: Ints  # (answers, MAX_ANSWER_TOKENS), padded with END
    lengths: Ints  # including END, unless the answer is truncated
    prefix_lengths: Ints  # of each answer's shortest unique prefix


def build_model_inputs(word_ids: KeyMap, keys: Ints, vectors: Floats) -> NDArray[Any]:
    if not len(keys):  # attention requires at least one position
        keys, vectors = np.zeros(1, np.int64), np.zeros((1, vectors.shape[1]), np.float32)
    return convert_words(word_ids, keys, vectors)[:MAX_QUESTION_WORDS]


def convert_words(word_ids: KeyMap, keys: Ints, vectors: Floats) -> NDArray[Any]:
    """Return scaled word vectors or, without an encoder, word ids."""
    dimension = vectors.shape[1]
    return vectors * np.float32(dimension**0.5) if dimension else word_ids.get(keys)
