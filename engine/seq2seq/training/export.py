"""Exporting trained weights as two ONNX graphs that are equivalent to `network`."""

from pathlib import Path

import numpy as np

from askwell.engine.onnx.graph import GraphBuilder
from askwell.engine.seq2seq.corpus import DECODER_FILE, ENCODER_FILE
from askwell.engine.seq2seq.training.network import HIDDEN_SIZE, Params


def export_model(weights: Params, directory: Path) -> None:
    _export_encoder(weights, directory / ENCODER_FILE)
    _export_decoder(weights, directory / DECODER_FILE)


def _add_gru(graph: GraphBuilder, weights: Params, names: tuple[str, ...], inputs: str, state: str = "") -> str:
    # (length, batch, width) -> (length, directions, batch, size)
    input_weights, state_weights, biases = (
        np.stack([weights[f"{name}_{part}"].T for name in names]) for part in ("input", "state", "bias")
    )
    operands = inputs, input_weights, state_weights, np.concatenate([biases, np.zeros_like(biases)], axis=1), "", state
    direction, hidden_size = "bidirectional" if len(names) == 2 else "forward", state_weights.shape[-1]
    return graph.add_node("GRU", *operands, hidden_size=hidden_size, direction=direction, linear_before_reset=1)


def _export_encoder(weights: Params, path: Path) -> None:
    graph = GraphBuilder()
    op = graph.add_node
    if "words" in weights:
        inputs = op("Gather", weights["words"], graph.add_input("question", np.int64, ["words"]))
    else:
        inputs = graph.add_input("question", np.float32, ["words", len(weights["skip"])])
    bidirectional = _add_gru(graph, weights, ("forward", "backward"), op("Unsqueeze", inputs, [1]))
    memory = op("Add", op("Reshape", bidirectional, [-1, HIDDEN_SIZE]), op("MatMul", inputs, weights["skip"]))
    graph.save(path, memory=memory, state=op("Tanh", op("MatMul", op("ReduceMean", memory, [0]), weights["bridge"])))


def _export_decoder(weights: Params, path: Path) -> None:
    """The input `positions` selects the (token, answer) pairs to score, so that padding skips the softmax."""
    graph = GraphBuilder()
    op = graph.add_node
    memory = graph.add_input("memory", np.float32, ["words", HIDDEN_SIZE])
    state = graph.add_input("state", np.float32, ["answers", HIDDEN_SIZE])
    previous = op("Gather", weights["tokens"], graph.add_input("previous", np.int64, ["tokens", "answers"]))
    states = _add_gru(graph, weights, ("decoder",), previous, op("Unsqueeze", state, [0]))
    states = op("Gather", op("Reshape", states, [-1, HIDDEN_SIZE]), graph.add_input("positions", np.int64, ["count"]))
    attention = op("Softmax", op("Gemm", states, memory, transB=1, alpha=HIDDEN_SIZE**-0.5))
    projected = op("MatMul", op("Concat", states, op("MatMul", attention, memory), axis=1), weights["blend"])
    logits = op("Gemm", op("Tanh", projected), weights["tokens"].T, weights["token_bias"])
    graph.save(path, log_probs=op("LogSoftmax", logits), states=states)
