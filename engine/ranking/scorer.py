"""Mapping features to a score: the calibrated probability that a candidate is correct."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from askwell.engine.arrays import Floats, softmax
from askwell.engine.retrieval.retriever import MAX_CANDIDATES

WEIGHTS_FILE = files("askwell.engine.ranking") / "weights.json"
PASSAGE_WEIGHTS_FILE = files("askwell.engine.ranking") / "passage_weights.json"
CROSS_LINGUAL_PROFILE = "cross-lingual"  # uses no lexical features


@dataclass(frozen=True)
class Scorer:
    ranking: Mapping[str, float]  # softmax weights, which select the best candidate
    calibration: Mapping[str, float]  # logistic weights, which predict whether it is correct

    def compute_scores(self, features: Mapping[str, Floats]) -> Floats:
        logits = np.zeros(MAX_CANDIDATES)  # zero logits pad it, or a FAQ's only entry would always have probability 1
        values = np.array([features[name] for name in self.ranking])
        logits[: values.shape[1]] = np.fromiter(self.ranking.values(), float) @ values
        probabilities = softmax(logits)[: values.shape[1]]
        best_index = int(probabilities.argmax())
        max_probability = probabilities[best_index]
        margins = compute_margin_features(max_probability)
        best_logit = sum(
            weight * float(margins[name] if name in margins else features[name][best_index])
            for name, weight in self.calibration.items()
        )
        best_score = 1 / (1 + math.exp(-best_logit))
        scores: Floats = probabilities * min(best_score / max_probability, 1)
        scores[probabilities == max_probability] = best_score
        return scores


def compute_margin_features(probability: Floats) -> dict[str, Floats]:
    """Derive calibration features from the best candidate's softmax `probability`."""
    log_complement = np.log(1.001 - probability)
    return {"log_probability": np.log(probability), "neg_log_complement": -log_complement, "bias": probability**0}


def get_profile_name(has_encoder: bool, has_mean_prob: bool) -> str:
    """Vectors are centered, so all encoders share one set of weights."""
    return f"{'encoder' if has_encoder else 'no encoder'}, {'trained' if has_mean_prob else 'untrained'}"


def get_passage_profile_name(has_encoder: bool) -> str:
    return f"{'encoder' if has_encoder else 'no encoder'}, passages"


@cache
def load_default_scorers() -> dict[str, Scorer]:
    profiles = json.loads(WEIGHTS_FILE.read_bytes()) | json.loads(PASSAGE_WEIGHTS_FILE.read_bytes())
    return {profile: Scorer(**weights) for profile, weights in profiles.items()}
