"""The attentive GRU seq2seq of Qiu et al. (2017), with its backward pass. `d_x` is the loss's gradient for `x`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from askwell.engine.arrays import Floats, Ints
from askwell.engine.seq2seq.corpus import START
from askwell.engine.seq2seq.training.layers import add_rows, run_attention, run_gru, run_sampled_softmax
from askwell.engine.seq2seq.training.packing import Packing

HIDDEN_SIZE = 128
_DIRECTIONS = "forward", "backward"

type Params = dict[str, Floats]


class Batch(NamedTuple):
    word_packing: Packing
    words: NDArray[Any]  # (word rows, dimension) vectors, or (word rows,) ids without an encoder
    feature_mask: Floats  # (batch, dimension)
    token_packing: Packing
    answers: Ints  # (batch, tokens)
    loss_weights: Floats  # (token rows,), which sum to 1
    negatives: Ints  # sorted and unique. The whole vocabulary, with offsets of 0, gives the full softmax
    negative_offsets: Floats  # log(sampled count / expected count), from Jean et al. (2015)


def initialize_params(rng: np.random.Generator, dimension: int, input_count: int, output_count: int) -> Params:
    """The counts are vocabulary sizes. `input_count` is 0 if the inputs are an encoder's vectors."""
    hidden, half = HIDDEN_SIZE, HIDDEN_SIZE // 2
    matrices = {"skip": (dimension, hidden), "bridge": (hidden, hidden), "blend": (2 * hidden, hidden)}
    biases = {"token_bias": output_count}
    layers = ("forward", dimension, half), ("backward", dimension, half), ("decoder", hidden, hidden)
    for name, inputs, size in layers:
        matrices |= {f"{name}_input": (inputs, 3 * size), f"{name}_state": (size, 3 * size)}
        biases[f"{name}_bias"] = 3 * size
    values: dict[str, Floats] = {name: rng.normal(0, 0.5 * shape[0] ** -0.5, shape) for name, shape in matrices.items()}
    values |= {name: np.zeros(size) for name, size in biases.items()}
    values["tokens"] = rng.normal(0, 0.1, (output_count, HIDDEN_SIZE))  # tied with the output layer
    if input_count:
        values["words"] = rng.normal(0, 0.3, (input_count, dimension))
    return {name: value.astype(np.float32) for name, value in values.items()}


def run_network(params: Params, batch: Batch) -> tuple[Floats, Callable[[Params], None]]:
    """Return each token row's log probability under teacher forcing, and the backward pass.

    The loss is `-log_probs @ batch.loss_weights`. The backward pass adds its gradients to its argument, and runs once.
    """
    memory, run_encoder_backward = _run_encoder(params, batch)
    outputs, run_decoder_backward = _run_decoder(params, batch, memory)
    log_probs, run_output_backward = _run_output_layer(params, batch, outputs)

    def run_backward(gradients: Params) -> None:
        d_outputs = run_output_backward(-batch.loss_weights, gradients)
        run_encoder_backward(run_decoder_backward(d_outputs, gradients), gradients)

    return log_probs, run_backward


def _run_encoder(params: Params, batch: Batch) -> tuple[Floats, Callable[[Floats, Params], None]]:
    # -> (batch, words, HIDDEN_SIZE), zero at padding
    packing, half = batch.word_packing, HIDDEN_SIZE // 2
    feature_mask, reversed_rows = batch.feature_mask[packing.sequences], packing.get_reversed_rows()
    inputs = (params["words"][batch.words] if "words" in params else batch.words) * feature_mask
    names, boundaries = ("forward_input", "backward_input", "skip"), (3 * half, 6 * half)
    input_weights = np.hstack([params[name] for name in names])
    forward, backward, skip = np.hsplit(inputs @ input_weights, boundaries)
    states, run_gru_backward = run_gru(
        np.stack([forward + params["forward_bias"], backward[reversed_rows] + params["backward_bias"]]),
        np.stack([params[f"{direction}_state"] for direction in _DIRECTIONS]),
        np.zeros((2, len(packing.lengths), half), inputs.dtype),
        packing,
    )

    def run_backward(d_memory: Floats, gradients: Params) -> None:
        d_rows = packing.pack(d_memory)
        d_gates, d_state_weights, _ = run_gru_backward(np.stack([d_rows[:, :half], d_rows[reversed_rows, half:]]))
        for index, direction in enumerate(_DIRECTIONS):
            gradients[f"{direction}_state"] += d_state_weights[index]
            gradients[f"{direction}_bias"] += d_gates[index].sum(axis=0)
        d_projected = np.hstack([d_gates[0], d_gates[1, reversed_rows], d_rows])
        for name, d_weights in zip(names, np.hsplit(inputs.T @ d_projected, boundaries), strict=True):
            gradients[name] += d_weights
        if "words" in params:
            add_rows(gradients["words"], batch.words, d_projected @ input_weights.T * feature_mask)

    return packing.pad(np.hstack([states[0], states[1, reversed_rows]]) + skip), run_backward


def _run_decoder(params: Params, batch: Batch, memory: Floats) -> tuple[Floats, Callable[[Floats, Params], Floats]]:
    # -> (token rows, HIDDEN_SIZE)
    packing, word_counts = batch.token_packing, batch.word_packing.lengths[:, None].astype(memory.dtype)
    mean_memory = memory.sum(axis=1) / word_counts
    initial_state = np.tanh(mean_memory @ params["bridge"])
    previous = np.where(packing.positions, batch.answers[packing.sequences, packing.positions - 1], START)
    unique_tokens, inverse = np.unique(previous, return_inverse=True)  # each distinct token is projected once
    embeddings = params["tokens"][unique_tokens]
    projected = embeddings @ params["decoder_input"] + params["decoder_bias"]
    (states,), run_gru_backward = run_gru(
        projected[None, inverse], params["decoder_state"][None], initial_state[None], packing
    )
    context, run_attention_backward = run_attention(packing.pad(states), memory, batch.word_packing.lengths)
    features = np.hstack([states, packing.pack(context)])
    outputs = np.tanh(features @ params["blend"])

    def run_backward(d_outputs: Floats, gradients: Params) -> Floats:
        d_blended = d_outputs * (1 - outputs * outputs)
        gradients["blend"] += features.T @ d_blended
        d_states, d_context = np.hsplit(d_blended @ params["blend"].T, 2)
        d_queries, d_memory = run_attention_backward(packing.pad(d_context))
        (d_gates,), (d_state_weights,), (d_initial_state,) = run_gru_backward(packing.pack(d_queries) + d_states[None])
        d_projected = np.zeros_like(projected)
        add_rows(d_projected, inverse, d_gates)
        gradients["decoder_state"] += d_state_weights
        gradients["decoder_bias"] += d_projected.sum(axis=0)
        gradients["decoder_input"] += embeddings.T @ d_projected
        gradients["tokens"][unique_tokens] += d_projected @ params["decoder_input"].T
        d_bridged = d_initial_state * (1 - initial_state * initial_state)
        gradients["bridge"] += mean_memory.T @ d_bridged
        d_memory += (d_bridged @ params["bridge"].T / word_counts)[:, None]
        return d_memory

    return outputs, run_backward


def _run_output_layer(
    params: Params, batch: Batch, outputs: Floats
) -> tuple[Floats, Callable[[Floats, Params], Floats]]:
    # -> (token rows,)
    targets, negatives = batch.answers[batch.token_packing.sequences, batch.token_packing.positions], batch.negatives
    target_embeddings, negative_embeddings = params["tokens"][targets], params["tokens"][negatives]
    negative_logits = outputs @ negative_embeddings.T
    negative_logits += params["token_bias"][negatives] + batch.negative_offsets
    columns = negatives.searchsorted(targets)
    is_sampled = negatives.take(columns, mode="clip") == targets
    negative_logits[is_sampled, columns[is_sampled]] = -np.inf  # a row's own target is not one of its negatives
    true_logits = np.vecdot(outputs, target_embeddings) + params["token_bias"][targets]
    log_probs, run_softmax_backward = run_sampled_softmax(true_logits, negative_logits)

    def run_backward(d_log_probs: Floats, gradients: Params) -> Floats:
        d_true, d_negative = run_softmax_backward(d_log_probs)
        np.add.at(gradients["token_bias"], targets, d_true)
        add_rows(gradients["tokens"], targets, d_true[:, None] * outputs)
        gradients["token_bias"][negatives] += d_negative.sum(axis=0)
        gradients["tokens"][negatives] += d_negative.T @ outputs
        d_outputs: Floats = d_negative @ negative_embeddings + d_true[:, None] * target_embeddings
        return d_outputs

    return log_probs, run_backward
