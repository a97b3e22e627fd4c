"""Converting a BERT model's safetensors to an int8 graph of ONNX Runtime's fused operators, without PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from askwell.engine.arrays import Floats, quantize_rows
from askwell.engine.onnx.graph import CONTRIB_DOMAIN, GraphBuilder

_BATCH_SIZE = 16_384  # a multilingual vocabulary is 400 MB as floats


class _BertBuilder:
    def __init__(self, weights: Path, hidden_size: int, head_count: int, epsilon: float) -> None:
        self._file = safe_open(weights, "np")
        self._tensor_names = {_normalize_tensor_name(name): name for name in self._file.keys()}  # noqa: SIM118
        self._hidden_size, self._head_count, self._epsilon = hidden_size, head_count, epsilon
        self.graph = GraphBuilder()

    def add_embeddings(self, ids: str) -> str:
        op = self.graph.add_node
        table = self._file.get_slice(self._tensor_names["embeddings.word_embeddings.weight"])
        size = table.get_shape()[0]
        blocks = [table[start : min(start + _BATCH_SIZE, size)] for start in range(0, size, _BATCH_SIZE)]
        rows, scales = zip(*(quantize_rows(block.astype(np.float32)) for block in blocks), strict=True)
        words = op("Cast", op("Gather", np.concatenate(rows), ids), to=1)
        words = op("Mul", words, op("Gather", np.concatenate(scales)[:, None], ids))
        positions = self._load_weight("embeddings.position_embeddings.weight")
        positions = positions + self._load_weight("embeddings.token_type_embeddings.weight")[0]
        return self._add_and_norm(words, op("Slice", positions, [0], op("Shape", ids, start=1)), "embeddings")

    def add_layer(self, states: str, name: str) -> str:
        op = self.graph.add_node
        attended = self._add_linear(
            self._add_attention(states, f"{name}.attention.self"), f"{name}.attention.output.dense"
        )
        states = self._add_and_norm(attended, states, f"{name}.attention.output")
        intermediate = op("FastGelu", self._add_linear(states, f"{name}.intermediate.dense"), domain=CONTRIB_DOMAIN)
        return self._add_and_norm(self._add_linear(intermediate, f"{name}.output.dense"), states, f"{name}.output")

    def _add_attention(self, states: str, name: str) -> str:
        """For a short text, these plain operators are faster than the fused MultiHeadAttention."""
        op, size = self.graph.add_node, self._hidden_size // self._head_count
        projected = self._add_linear(states, f"{name}.query", f"{name}.key", f"{name}.value")
        by_head = op("Transpose", op("Reshape", projected, [-1, 3, self._head_count, size]), perm=[1, 2, 0, 3])
        queries, keys, values = (op("Slice", by_head, [part], [part + 1], [0]) for part in range(3))
        attention = op("Softmax", op("FusedMatMul", queries, keys, domain=CONTRIB_DOMAIN, transB=1, alpha=size**-0.5))
        context = op("Transpose", op("MatMul", attention, values), perm=[0, 2, 1, 3])
        return op("Reshape", context, [1, -1, self._hidden_size])

    def _load_weight(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(self._tensor_names[name]), np.float32)

    def _add_linear(self, states: str, *names: str) -> str:
        """Fuse the layers `names`, which share the input `states`, and concatenate their outputs."""
        rows = np.concatenate([self._load_weight(f"{name}.weight") for name in names])
        bias = np.concatenate([self._load_weight(f"{name}.bias") for name in names])
        # x86 without VNNI adds neighbouring products in 16 bits, so each pair of weights must fit in one int8.
        scales = np.abs(rows).reshape(len(rows), -1, 2).sum(axis=2).max(axis=1, initial=1e-9) / 127
        columns = np.rint(rows.T / scales).astype(np.int8)
        return self.graph.add_node("DynamicQuantizeMatMul", states, columns, scales, "", bias, domain=CONTRIB_DOMAIN)

    def _add_and_norm(self, states: str, residual: str, name: str) -> str:
        gain, bias = self._load_weight(f"{name}.LayerNorm.weight"), self._load_weight(f"{name}.LayerNorm.bias")
        added = self.graph.add_node("Add", states, residual)
        return self.graph.add_node("LayerNormalization", added, gain, bias, epsilon=self._epsilon)


def _normalize_tensor_name(name: str) -> str:
    """Checkpoints that were converted from TensorFlow name LayerNorm's parameters gamma and beta."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")


def is_convertible(config: Mapping[str, Any]) -> bool:
    positions = config.get("position_embedding_type", "absolute")
    return (config.get("model_type"), config.get("hidden_act"), positions) == ("bert", "gelu", "absolute")


def convert_model(config: Mapping[str, Any], weights: Path, target: Path) -> None:
    """The graph takes one unpadded text, so that a text's vectors never depend on a batch."""
    bert = _BertBuilder(
        weights, config["hidden_size"], config["num_attention_heads"], config.get("layer_norm_eps", 1e-12)
    )
    layers = [bert.add_embeddings(bert.graph.add_input("input_ids", np.int64, [1, "tokens"]))]
    for index in range(config["num_hidden_layers"]):
        layers.append(bert.add_layer(layers[-1], f"encoder.layer.{index}"))
    bert.graph.save(target, last_hidden_state=layers[-1], middle_state=layers[config["num_hidden_layers"] * 2 // 3])
