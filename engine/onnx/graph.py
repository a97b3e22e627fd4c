from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import external_data_helper, helper, numpy_helper

CONTRIB_DOMAIN = "com.microsoft"  # the domain of ONNX Runtime's fused operators
_MIN_EXTERNAL_BYTES = 1 << 16


class GraphBuilder:
    """Builds an ONNX graph. Each `add_*` method returns the name of the new value."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add_input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def add_constant(self, value: ArrayLike) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_node(self, op_type: str, *inputs: ArrayLike, domain: str = "", **attributes: Any) -> str:
        """An input is the name of a value, or else an array that becomes a constant."""
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(op_type, names, [output], domain=domain, **attributes))
        return output

    def save(self, path: Path, **outputs: str) -> None:
        """Store large weights as external data, which ONNX Runtime memory-maps instead of copying."""
        nodes = self._nodes + [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        output_infos = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes, path.stem, self._inputs, output_infos, self._constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB_DOMAIN, 1)],
            ir_version=9,
        )
        # `save_as_external_data` would call uuid1, which writes libuuid's state file outside the data directory.
        for tensor in model.graph.initializer:
            if len(tensor.raw_data) >= _MIN_EXTERNAL_BYTES:
                external_data_helper.set_external_data(tensor, f"{path.stem}.weights")
        onnx.save(model, path)
