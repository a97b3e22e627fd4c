import subprocess
import sys

import numpy as np
import pytest

from askwell.engine.arrays import KeyMap
from askwell.engine.knowledge.editing import delete_entry, update_answer, upsert_entry
from askwell.engine.onnx.session import open_session
from askwell.engine.seq2seq.beam_search import run_beam_search
from askwell.engine.seq2seq.corpus import DECODER_FILE, ENCODER_FILE, END, MAX_ANSWER_TOKENS, START, UNKNOWN, Corpus
from askwell.engine.seq2seq.model import Seq2Seq
from askwell.engine.seq2seq.training import network, vocabulary
from askwell.engine.seq2seq.training.export import export_model
from askwell.engine.seq2seq.training.vocabulary import TokenizedAnswers
from tests.engine.training_batches import build_batch

ANSWERS = TokenizedAnswers.build(["Yes, we do.", "Yes, on Monday and on Friday.", "不可以，请先登录。"])
DIMENSION = 9
QUESTION = np.random.default_rng(1).normal(size=(4, DIMENSION)).astype(np.float32)


@pytest.fixture(scope="module")
def params():
    rng = np.random.default_rng(0)
    shapes = network.initialize_params(rng, DIMENSION, 0, len(ANSWERS.vocabulary))
    return {name: rng.normal(0, 0.2, value.shape).astype(np.float32) for name, value in shapes.items()}


@pytest.fixture(scope="module")
def model(params, tmp_path_factory):
    directory, empty_map = tmp_path_factory.mktemp("model"), KeyMap.count_keys(np.zeros(0, int))
    export_model(params, directory)
    corpus = Corpus(empty_map, empty_map, ANSWERS.tokens, ANSWERS.lengths, ANSWERS.prefix_lengths)
    return Seq2Seq(
        open_session(directory / ENCODER_FILE), open_session(directory / DECODER_FILE), ANSWERS.vocabulary, corpus
    )


@pytest.fixture(scope="module")
def encoded(model):
    return model.encode(np.arange(4), QUESTION / np.float32(DIMENSION**0.5))


def compute_reference_probabilities(params, previous):
    """Return the next token's distribution, from an unbatched NumPy implementation."""

    def run_gru_step(name, x, h):
        (xz, xr, xn) = np.split(x @ params[f"{name}_input"] + params[f"{name}_bias"], 3)
        (hz, hr, hn) = np.split(h @ params[f"{name}_state"], 3)
        z, r = 1 / (1 + np.exp(-xz - hz)), 1 / (1 + np.exp(-xr - hr))
        return z * h + (1 - z) * np.tanh(xn + r * hn)

    def run_gru(name, inputs, h):
        return [h := run_gru_step(name, x, h) for x in inputs]

    forward, backward = (
        run_gru("forward", QUESTION, np.zeros(64)),
        run_gru("backward", QUESTION[::-1], np.zeros(64))[::-1],
    )
    memory = np.c_[forward, backward] + QUESTION @ params["skip"]
    state = run_gru("decoder", params["tokens"][[START, *previous]], np.tanh(memory.mean(axis=0) @ params["bridge"]))[
        -1
    ]
    attention = np.exp(memory @ state / 128**0.5)
    projected = np.tanh(np.r_[state, attention @ memory / attention.sum()] @ params["blend"])
    exponentials = np.exp(params["tokens"] @ projected + params["token_bias"])
    return exponentials / exponentials.sum()


def test_onnx_mean_prob_matches_the_trainer_and_the_reference(params, model, encoded):
    tokens, batch = ANSWERS.tokens, build_batch([QUESTION] * 3, ANSWERS)
    trainer_probabilities = np.exp(network.run_network(params, batch)[0])
    onnx_mean_probs = model.compute_likelihoods(encoded, np.arange(3))[0]
    for answer, length in enumerate(ANSWERS.lengths):
        row = tokens[answer, :length].tolist()
        reference = np.mean(
            [compute_reference_probabilities(params, row[:position])[token] for position, token in enumerate(row)]
        )
        assert onnx_mean_probs[answer] == pytest.approx(
            trainer_probabilities[batch.token_packing.sequences == answer].mean(), rel=1e-3
        )
        assert onnx_mean_probs[answer] == pytest.approx(reference, rel=1e-3)


def test_beam_width_one_equals_greedy_decoding(params, model, encoded):
    greedy = []
    while len(greedy) < MAX_ANSWER_TOKENS and END not in greedy:
        probabilities = compute_reference_probabilities(params, greedy)
        probabilities[[START, UNKNOWN]] = 0
        greedy.append(int(probabilities.argmax()))
    assert list(run_beam_search(model, encoded, beam_width=1)[0].tokens) == greedy


def test_exhaustive_beam_finds_the_most_probable_pair(params, model, encoded):
    first, allowed = compute_reference_probabilities(params, []), range(UNKNOWN + 1, len(ANSWERS.vocabulary))
    pairs = {
        (a, b): first[a] * compute_reference_probabilities(params, [a])[b] for a in allowed for b in [END, *allowed]
    }
    pairs[END,] = first[END]
    best = run_beam_search(model, encoded, lambda tokens: len(tokens) == 2, beam_width=len(ANSWERS.vocabulary) - 2)[0]
    assert best.tokens == max(pairs, key=pairs.get)


def test_tokens_concatenate_to_the_answer_when_rare_words_are_split(monkeypatch):
    monkeypatch.setattr(vocabulary, "MAX_VOCABULARY", 8)
    texts = ["ab ba aab, 好", "ab abb bba baa", "ab bab, 好 aba"]
    answers = TokenizedAnswers.build(texts)
    assert ["".join(answers.vocabulary[token] for token in row) for row in answers.tokens] == texts


def test_unique_prefix_ends_at_the_first_unshared_token():
    assert ANSWERS.prefix_lengths.tolist() == [3, 3, 1]


def test_serving_does_not_import_the_trainer(lexical_bot, monkeypatch):
    monkeypatch.setenv("ASKWELL_HOME", str(lexical_bot.directory))
    monkeypatch.setenv("ASKWELL_ENCODER", "none")
    command = [sys.executable, "-X", "importtime", "-m", "askwell", "ask", "--json", "track my parcel"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert '"mean_prob": 0.' in process.stdout
    assert "onnxruntime" in process.stderr
    assert "seq2seq.training" not in process.stderr


def test_mean_prob_reranker_scores_equal_mean_prob(lexical_bot):
    result = lexical_bot.open_engine(encoder="none", rerank="mean-prob", keywords="exact").ask("track my order")
    assert result.outcome == "answered"
    assert "tracking number" in result.answer
    assert [candidate.score for candidate in result.candidates] == pytest.approx(
        [candidate.mean_prob for candidate in result.candidates]
    )


@pytest.mark.parametrize("generation", ["checked", "open"])
def test_seq2seq_generates_below_min_score(lexical_bot, generation):
    result = lexical_bot.open_engine(encoder="none", generation=generation, min_score=1).ask("how do I get invoice")
    assert (result.outcome, result.answer) == ("generated", "Each order's page has a *Download invoice* button.")


def test_generation_can_be_disabled(lexical_bot):
    result = lexical_bot.open_engine(encoder="none", generation="off", min_score=1).ask("how do I get invoice")
    assert result.outcome == "fallback"


@pytest.mark.parametrize("generation", ["checked", "open"])
@pytest.mark.parametrize("new_answer", [None, "Ask us."], ids=["deleted", "updated"])
def test_stale_model_never_returns_a_removed_answer(lexical_bot, generation, new_answer):
    engine = lexical_bot.open_engine(encoder="none", generation=generation, min_score=1)
    assert "Download" in engine.ask("how do I get invoice").answer
    entry_id = engine.ask("How do I get an invoice?").entry_id
    if new_answer:
        update_answer(lexical_bot.database, entry_id, new_answer, author="terminal")
    else:
        delete_entry(lexical_bot.database, entry_id, author="terminal")
    assert "Download" not in (engine.ask("how do I get invoice").answer or "")
    assert engine.ask("How do I get an invoice?").answer == new_answer


def test_untrained_entry_is_answered_without_mean_prob(lexical_bot):
    upsert_entry(lexical_bot.database, "Do you sell gift vouchers?", "Yes, from $10.", author="terminal")
    result = lexical_bot.ask("do you sell vouchers")
    assert (result.answer, result.mean_prob) == ("Yes, from $10.", None)
