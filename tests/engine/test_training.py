import numpy as np
import pytest

from askwell.engine.seq2seq.training import loop
from askwell.engine.seq2seq.training.network import initialize_params, run_network
from askwell.engine.seq2seq.training.optimizer import AdamW, compute_learning_rate
from askwell.engine.seq2seq.training.packing import Packing
from askwell.engine.seq2seq.training.vocabulary import TokenizedAnswers
from tests.engine.training_batches import build_batch

ANSWERS = TokenizedAnswers.build(["Yes, we do.", "Yes, on Monday and on Friday.", "No", "We do, on Friday."])
DIMENSION, WORD_COUNTS = 7, (3, 1, 6, 3)


def create_params(rng, question_vocabulary_size=0):
    """Return float64 parameters with nonzero biases."""
    shapes = initialize_params(rng, DIMENSION, question_vocabulary_size, len(ANSWERS.vocabulary))
    return {name: rng.normal(0, 0.2, value.shape) for name, value in shapes.items()}


@pytest.mark.parametrize("is_sampled", [False, True], ids=["full softmax", "sampled softmax"])
@pytest.mark.parametrize("vocabulary_size", [0, 5], ids=["word vectors", "word ids"])
def test_gradients_match_finite_differences(vocabulary_size, is_sampled):
    rng, epsilon = np.random.default_rng(0), 1e-6
    params = create_params(rng, vocabulary_size)
    questions = [
        rng.integers(vocabulary_size, size=count) if vocabulary_size else rng.normal(size=(count, DIMENSION))
        for count in WORD_COUNTS
    ]
    batch = build_batch(questions, ANSWERS, DIMENSION)
    batch = batch._replace(
        feature_mask=2.0 * (rng.random(batch.feature_mask.shape) > 0.4),
        loss_weights=rng.random(len(batch.loss_weights)),
    )
    if is_sampled:
        batch = batch._replace(negatives=np.array([1, 3, 4, 7]), negative_offsets=rng.normal(size=4))
    gradients = {name: np.zeros_like(value) for name, value in params.items()}
    run_network(params, batch)[1](gradients)

    for name, value in params.items():
        for direction in rng.normal(size=(3, *value.shape)):
            upper, lower = (
                -run_network(params | {name: value + step * direction}, batch)[0] @ batch.loss_weights
                for step in (epsilon, -epsilon)
            )
            expected = (upper - lower) / (2 * epsilon)
            assert np.vdot(gradients[name], direction) == pytest.approx(expected, rel=1e-5, abs=1e-6), name


def test_log_probs_do_not_depend_on_the_other_questions_in_the_batch():
    rng = np.random.default_rng(0)
    params, questions = create_params(rng), [rng.normal(size=(count, DIMENSION)) for count in WORD_COUNTS]
    mixed_batch = build_batch(questions, ANSWERS)
    log_probs = run_network(params, mixed_batch)[0]
    for index, question in enumerate(questions):
        expected = run_network(params, build_batch([question] * len(questions), ANSWERS))[0]
        rows = mixed_batch.token_packing.sequences == index
        assert log_probs[rows] == pytest.approx(expected[rows])


@pytest.mark.parametrize("seed", range(5))
def test_reversed_rows_reverse_every_sequence(seed):
    lengths = np.random.default_rng(seed).integers(1, 8, size=6)
    packing = Packing.from_lengths(lengths)
    rows = packing.get_reversed_rows()
    assert np.array_equal(packing.sequences[rows], packing.sequences)
    assert np.array_equal(packing.positions[rows], lengths[packing.sequences] - 1 - packing.positions)


def test_optimizer_matches_the_adamw_formula_with_clipping():
    rng, step_count = np.random.default_rng(0), 20
    expected, mean, variance = rng.normal(size=6), 0, 0
    optimizer = AdamW({"matrix": expected[:4].reshape(2, 2), "bias": expected[4:]}, step_count)
    for step in range(1, step_count + 1):
        gradient = rng.normal(0, 0.5, size=6)
        optimizer.gradients["matrix"] += gradient[:4].reshape(2, 2)
        optimizer.gradients["bias"] += gradient[4:]
        optimizer.apply_gradients()
        gradient /= max(np.linalg.norm(gradient), 1)
        mean, variance = 0.9 * mean + 0.1 * gradient, 0.999 * variance + 0.001 * gradient**2
        update = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.999**step)) + 1e-8) + 0.05 * expected
        expected = expected - compute_learning_rate(step - 1, step_count) * update
    assert np.r_[optimizer.params["matrix"].ravel(), optimizer.params["bias"]] == pytest.approx(expected)


def test_sampled_softmax_training_is_deterministic_and_learns(monkeypatch):
    monkeypatch.setattr(loop, "MIN_STEPS", 100)
    monkeypatch.setattr(loop, "EPOCHS", 1)
    answers = TokenizedAnswers.build([f"a{index} b{index} c{index}" for index in range(200)])
    assert len(answers.vocabulary) > loop.NEGATIVE_COUNT
    dataset = loop.Dataset(lambda examples, _: examples, np.ones(200, int), np.arange(200), answers, 96, 200)
    params, repeated_params = (loop.train_network(dataset, lambda *_: None) for _ in range(2))
    assert all(np.array_equal(params[name], repeated_params[name]) for name in params)
    batch = build_batch(np.arange(200)[:, None], answers, 96)
    log_probs = run_network(params, batch)[0]
    assert log_probs.dtype == np.float32
    assert np.exp(log_probs[batch.token_packing.positions == 0]).mean() > 0.1  # 0.005 by chance
