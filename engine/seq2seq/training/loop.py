"""Bucketed, seeded training: the same dataset always gives the same weights."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Floats, Ints
from askwell.engine.progress import ProgressCallback
from askwell.engine.seq2seq.corpus import BUCKETS
from askwell.engine.seq2seq.training.network import Batch, Params, initialize_params, run_network
from askwell.engine.seq2seq.training.optimizer import AdamW
from askwell.engine.seq2seq.training.packing import Packing
from askwell.engine.seq2seq.training.vocabulary import TokenizedAnswers

BATCH_SIZES = (64, 64, 64, 32, 16)  # by bucket, so that every step costs about the same
EPOCHS = 30
MIN_STEPS, MAX_STEPS = 300, 7000
MAX_DOCUMENT_STEPS = 400  # if most answers fill the largest bucket; those are ranked by their passages
NEGATIVE_COUNT = 512
WORD_DROPOUT, FEATURE_DROPOUT = 0.25, 0.4
# A bucket below either limit is merged into the next, so that its batches do not repeat a few examples.
MIN_BUCKET_FRACTION, MIN_BUCKET_SIZE = 0.1, 100


class Dataset(NamedTuple):
    get_words: Callable[[Ints, Ints], NDArray[Any]]  # (examples, positions) -> `Batch.words`
    word_counts: Ints
    answer_ids: Ints
    answers: TokenizedAnswers
    dimension: int
    question_vocabulary_size: int  # 0 with an encoder


def train_network(dataset: Dataset, progress: ProgressCallback) -> Params:
    rng, answers = np.random.default_rng(0), dataset.answers
    params = initialize_params(rng, dataset.dimension, dataset.question_vocabulary_size, len(answers.vocabulary))
    counts = np.bincount(answers.tokens[np.arange(answers.tokens.shape[1]) < answers.lengths[:, None]])
    noise = (np.pad(counts, (0, len(answers.vocabulary) - len(counts))) + 1) ** 0.75
    noise /= noise.sum()
    steps = _schedule_batches(_build_buckets(dataset), rng)
    optimizer = AdamW(params, len(steps))
    for completed, (max_words, examples) in enumerate(steps):
        progress("Training the seq2seq", completed, len(steps))
        _, run_backward = run_network(optimizer.params, _build_batch(dataset, examples, max_words, noise, rng))
        run_backward(optimizer.gradients)
        optimizer.apply_gradients()
    progress("Training the seq2seq", len(steps), len(steps))
    return optimizer.params


class _Bucket(NamedTuple):
    max_words: int
    max_tokens: int
    batch_size: int
    examples: Ints


def _build_buckets(dataset: Dataset) -> list[_Bucket]:
    word_counts, token_counts = dataset.word_counts, dataset.answers.lengths[dataset.answer_ids]
    is_unassigned = np.ones(len(word_counts), bool)
    min_size = max(MIN_BUCKET_FRACTION * len(word_counts), MIN_BUCKET_SIZE)
    buckets = []
    for (max_words, max_tokens), batch_size in zip(BUCKETS, BATCH_SIZES, strict=True):
        examples = np.flatnonzero(is_unassigned & (word_counts <= max_words) & (token_counts <= max_tokens))
        if len(examples) and len(examples) >= min(min_size, int(is_unassigned.sum())):
            max_lengths = int(word_counts[examples].max()), int(token_counts[examples].max())
            buckets.append(_Bucket(*max_lengths, batch_size, examples))
            is_unassigned[examples] = False
    return buckets


def _schedule_batches(buckets: list[_Bucket], rng: np.random.Generator) -> list[tuple[int, Ints]]:
    """Return each step's maximum question length and examples."""
    steps_per_epoch = sum(len(bucket.examples) / bucket.batch_size for bucket in buckets)
    long_count = sum(len(bucket.examples) for bucket in buckets if bucket.max_tokens >= BUCKETS[-1][1])
    max_steps = MAX_DOCUMENT_STEPS if 2 * long_count > sum(len(bucket.examples) for bucket in buckets) else MAX_STEPS
    epochs = np.clip(EPOCHS * steps_per_epoch, MIN_STEPS, max_steps) / steps_per_epoch
    steps = []
    for max_words, _, batch_size, examples in buckets:
        sample_count = int(np.ceil(epochs * len(examples) / batch_size)) * batch_size
        order = np.concatenate([rng.permutation(examples) for _ in range(sample_count // len(examples) + 1)])
        steps += [(max_words, batch) for batch in order[:sample_count].reshape(-1, batch_size)]
    return [steps[index] for index in rng.permutation(len(steps))]


def _build_batch(dataset: Dataset, examples: Ints, max_words: int, noise: Floats, rng: np.random.Generator) -> Batch:
    negatives, negative_offsets = _sample_negatives(noise, rng)
    is_word = np.arange(max_words) < dataset.word_counts[examples, None]
    is_kept = is_word & (rng.random((max_words, len(examples))).T >= WORD_DROPOUT)
    is_kept = np.where(is_kept.any(axis=1, keepdims=True), is_kept, is_word)
    word_packing = Packing.from_lengths(is_kept.sum(axis=1))
    word_positions = word_packing.pack(np.argsort(~is_kept, axis=1, kind="stable"))
    words = dataset.get_words(examples[word_packing.sequences], word_positions)
    feature_mask = (rng.random((len(examples), dataset.dimension)) >= FEATURE_DROPOUT) / np.float32(1 - FEATURE_DROPOUT)

    answers, ids = dataset.answers, dataset.answer_ids[examples]
    token_packing = Packing.from_lengths(answers.lengths[ids])
    # Only an answer's unique prefix depends on the question, so the later tokens are down-weighted.
    is_prefix = token_packing.positions < answers.prefix_lengths[ids[token_packing.sequences]]
    weights = np.where(is_prefix, 1, np.float32(0.25))
    tokens, weights = answers.tokens[ids].astype(np.int64), weights / weights.sum()
    return Batch(word_packing, words, feature_mask, token_packing, tokens, weights, negatives, negative_offsets)


def _sample_negatives(noise: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    if len(noise) <= NEGATIVE_COUNT:
        return np.arange(len(noise)), np.zeros(len(noise), np.float32)
    negatives, counts = np.unique(rng.choice(len(noise), NEGATIVE_COUNT, p=noise), return_counts=True)
    return negatives, np.log(counts / (noise[negatives] * NEGATIVE_COUNT)).astype(np.float32)
