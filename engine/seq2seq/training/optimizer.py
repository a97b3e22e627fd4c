"""AdamW (Loshchilov and Hutter 2019) with gradient clipping and a linear one-cycle schedule."""

import numpy as np

from askwell.engine.arrays import Floats
from askwell.engine.seq2seq.training.network import Params

LEARNING_RATE, WEIGHT_DECAY, MAX_GRADIENT_NORM = 5e-3, 0.05, 1.0
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
_FLUSH_INTERVAL_STEPS = 100


class AdamW:
    """`params` and `gradients` are views of two flat arrays, so that one in-place operation covers every parameter."""

    def __init__(self, params: Params, step_count: int) -> None:
        self._values = np.concatenate([value.ravel() for value in params.values()])
        self._gradient, self._mean, self._variance = np.zeros((3, len(self._values)), self._values.dtype)
        self.params, self.gradients = _split_like(self._values, params), _split_like(self._gradient, params)
        self._step, self._step_count = 0, step_count

    def apply_gradients(self) -> None:
        """Update `params`, and reset `gradients` to zero."""
        rate = compute_learning_rate(self._step, self._step_count)
        self._step += 1
        gradient, mean, variance = self._gradient, self._mean, self._variance
        gradient *= MAX_GRADIENT_NORM / max(float(np.linalg.norm(gradient)), MAX_GRADIENT_NORM)
        # The moments omit their (1 - beta) factors, which are folded into the bias corrections.
        mean *= BETA_1
        mean += gradient
        variance *= BETA_2
        variance += np.square(gradient, out=gradient)
        mean_scale = (1 - BETA_1) / (1 - BETA_1**self._step)
        deviation_scale = ((1 - BETA_2) / (1 - BETA_2**self._step)) ** 0.5
        update = np.sqrt(variance, out=gradient)
        update += EPSILON / deviation_scale
        np.divide(mean, update, out=update)
        update *= rate * mean_scale / deviation_scale
        self._values *= 1 - rate * WEIGHT_DECAY
        self._values -= update
        gradient.fill(0)
        if self._step % _FLUSH_INTERVAL_STEPS == 0:
            mean[np.abs(mean) < 1e-30] = 0  # a rare word's moment would decay into slow subnormal numbers


def compute_learning_rate(step: int, step_count: int) -> float:
    boundaries = 0, int(0.1 * step_count), int(0.99 * step_count), step_count
    return LEARNING_RATE * float(np.interp(step, boundaries, (0.1, 1, 0.1, 0.001)))


def _split_like(flat: Floats, params: Params) -> Params:
    parts = np.split(flat, np.cumsum([value.size for value in params.values()])[:-1])
    return {name: part.reshape(value.shape) for (name, value), part in zip(params.items(), parts, strict=True)}
