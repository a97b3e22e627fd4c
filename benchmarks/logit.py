"""Fitting of a Scorer's ranking and calibration models: conditional logit, by Newton's method."""

from collections.abc import Sequence

import numpy as np

from askwell.engine.arrays import softmax
from askwell.engine.ranking.scorer import Scorer, compute_margin_features
from benchmarks.episodes import Episode

L2_PENALTY = 1e-4


def fit_scorer(episodes: Sequence[Episode], ranking_names: Sequence[str], calibration_names: Sequence[str]) -> Scorer:
    features = np.concatenate([_stack_features(episode.features, ranking_names) for episode in episodes])
    mask = np.concatenate([episode.mask for episode in episodes])
    is_correct = np.concatenate([episode.is_correct for episode in episodes])
    sample_weights = np.concatenate([_compute_sample_weights(episode) for episode in episodes])
    rows = is_correct.any(axis=1)  # the questions that have a correct candidate
    ranking = _fit_conditional_logit(features[rows], mask[rows], is_correct[rows], sample_weights[rows])

    probabilities = softmax(features @ ranking)
    best = np.arange(len(probabilities)), (probabilities * mask).argmax(axis=1)
    best_features = {
        name: np.concatenate([episode.features[name] for episode in episodes])[best] for name in calibration_names
    } | compute_margin_features(probabilities[best])
    columns = _stack_features(best_features, list(best_features))
    calibration = _fit_conditional_logit(
        np.stack([columns, np.zeros_like(columns)], axis=1),  # a binary choice: correct or incorrect
        np.ones((len(columns), 2), bool),
        np.c_[is_correct[best], ~is_correct[best]],
        sample_weights * mask[:, 0],
    )
    return Scorer(_label_weights(ranking_names, ranking), _label_weights(list(best_features), calibration))


def _label_weights(names: Sequence[str], weights: np.ndarray) -> dict[str, float]:
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def _compute_sample_weights(episode: Episode) -> np.ndarray:
    """Each episode of at least 200 questions has the same total weight, which is halved for a subsample."""
    question_count = len(episode.mask)
    return np.full(question_count, (0.5 if "." in episode.suite.name else 1) / max(question_count, 200))


def _stack_features(features: dict[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    return np.stack([features[name] for name in names], axis=-1)


def _fit_conditional_logit(features, mask, labels, sample_weights) -> np.ndarray:
    """Shapes: `features` (cases, choices, features); `mask`, `labels` (cases, choices); `sample_weights` (cases,)."""
    sample_weights = (sample_weights / sample_weights.sum())[:, None]
    flat_features, weights = features.reshape(-1, features.shape[-1]), np.zeros(features.shape[-1])
    for _ in range(50):
        probabilities = softmax(np.where(mask, features @ weights, -1e9))
        gradient = flat_features.T @ ((probabilities - labels) * sample_weights).ravel() + L2_PENALTY * weights
        means = np.einsum("nc,ncf->nf", probabilities, features)
        second_moment = (flat_features * (probabilities * sample_weights).reshape(-1, 1)).T @ flat_features
        hessian = second_moment - (means * sample_weights).T @ means
        step = np.linalg.solve(hessian + L2_PENALTY * np.eye(len(weights)), gradient)
        weights -= step / max(1, (gradient @ step) ** 0.5)
        if gradient @ step < 1e-7:
            break
    return weights
