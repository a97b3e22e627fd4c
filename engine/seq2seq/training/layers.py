"""Differentiable layers. Each returns its output, and a function from the output's gradient to its inputs' gradients.

`d_x` is the gradient of the loss with respect to `x`.
"""

from collections.abc import Callable

import numpy as np

from askwell.engine.arrays import Floats, Ints, softmax
from askwell.engine.seq2seq.training.packing import Packing

type Backward = Callable[[Floats], tuple[Floats, ...]]


def run_gru(inputs: Floats, weights: Floats, initial_state: Floats, packing: Packing) -> tuple[Floats, Backward]:
    """Run one GRU per direction. Gates are in ONNX's order (update, reset, new), with `linear_before_reset`.

    inputs (directions, rows, 3 * size), already projected; weights (directions, size, 3 * size);
    initial_state (directions, batch, size) -> (directions, rows, size)
    """
    directions, size, _ = weights.shape
    order = packing.sequences[packing.steps[0]]
    previous, states, new, recurrent_new = np.empty((4, *inputs.shape[:2], size), inputs.dtype)
    gates = np.empty((directions, inputs.shape[1], 2 * size), inputs.dtype)
    update, reset = gates[..., :size], gates[..., size:]
    state = initial_state[:, order]
    with np.errstate(over="ignore"):  # the sigmoid's limit is still correct
        for step in packing.steps:
            state = previous[:, step] = state[:, : step.stop - step.start]
            recurrent = state @ weights
            gates[:, step] = 1 / (1 + np.exp(-(inputs[:, step, : 2 * size] + recurrent[..., : 2 * size])))
            recurrent_new[:, step] = recurrent[..., 2 * size :]
            candidate = new[:, step] = np.tanh(inputs[:, step, 2 * size :] + reset[:, step] * recurrent_new[:, step])
            state = states[:, step] = candidate + update[:, step] * (state - candidate)

    def run_backward(d_states: Floats) -> tuple[Floats, Floats, Floats]:
        # Local derivatives do not depend on `d_states`, so they are computed for all steps outside the loop.
        new_derivative = (1 - update) * (1 - new * new)
        d_gates = np.empty((*states.shape[:2], 3, size), states.dtype)
        d_gates[:, :, 0] = (previous - states) * update
        d_gates[:, :, 2] = new_derivative * reset
        d_gates[:, :, 1] = d_gates[:, :, 2] * recurrent_new * (1 - reset)
        d_flat_gates = d_gates.reshape(inputs.shape)
        transposed, d_state = weights.mT.copy(), np.zeros_like(initial_state)
        for step in reversed(packing.steps):
            d_active = d_state[:, : step.stop - step.start]
            d_active += d_states[:, step]
            d_gates[:, step] *= d_active[:, :, None]
            new_derivative[:, step] *= d_active
            d_active *= update[:, step]
            d_active += d_flat_gates[:, step] @ transposed
        d_weights = previous.mT @ d_flat_gates
        d_gates[:, :, 2] = new_derivative  # the reset gate scales only the recurrent term
        return d_flat_gates, d_weights, d_state[:, np.argsort(order)]

    return states, run_backward


def run_attention(queries: Floats, memory: Floats, memory_lengths: Ints) -> tuple[Floats, Backward]:
    """Scaled dot-product attention: queries (batch, tokens, size), memory (batch, words, size) -> like `queries`."""
    scale = queries.shape[-1] ** -0.5
    is_padding = np.arange(memory.shape[1]) >= memory_lengths[:, None, None]
    attention = softmax(np.where(is_padding, -np.inf, queries @ memory.mT * scale))

    def run_backward(d_context: Floats) -> tuple[Floats, Floats]:
        d_attention = d_context @ memory.mT
        d_energies = attention * (d_attention - np.vecdot(attention, d_attention)[..., None]) * scale
        return d_energies @ memory, attention.mT @ d_context + d_energies.mT @ queries

    return attention @ memory, run_backward


def run_sampled_softmax(true_logits: Floats, negative_logits: Floats) -> tuple[Floats, Backward]:
    """Return each row's log probability of its true class: (rows,), (rows, negatives) -> (rows,).

    Overwrites `negative_logits`, the largest array of a step.
    """
    maxima = np.maximum(true_logits, negative_logits.max(axis=1))
    negative_logits -= maxima[:, None]
    exponentials = np.exp(negative_logits, out=negative_logits)
    negative_sums = exponentials.sum(axis=1)
    sums = negative_sums + np.exp(true_logits - maxima)

    def run_backward(d_log_probs: Floats) -> tuple[Floats, Floats]:
        scales = d_log_probs / sums
        return scales * negative_sums, np.multiply(exponentials, -scales[:, None], out=exponentials)

    return true_logits - maxima - np.log(sums), run_backward


def add_rows(table: Floats, indices: Ints, rows: Floats) -> None:
    """Add `rows` to the C-contiguous `table[indices]`, accumulating repeated indices: the gradient of a lookup."""
    width = table.shape[1]
    # `add.at` is six times as fast in one dimension.
    np.add.at(table.ravel(), (indices[:, None] * width + np.arange(width)).ravel(), rows.ravel())
