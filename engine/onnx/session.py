import math
import os
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import onnxruntime

from askwell.engine.arrays import Floats, Ints

_CONTENTION_WINDOW_SECONDS = 1.0


def open_session(path: Path, thread_count: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle workers must not spin between runs
    options.log_severity_level = 4  # errors are raised, so logging them is redundant
    disabled_optimizers = ["SkipLayerNormFusion"]  # slower than the unfused operators
    return onnxruntime.InferenceSession(
        path, options, providers=["CPUExecutionProvider"], disabled_optimizers=disabled_optimizers
    )


class AdaptiveSession:
    """Uses two threads per run for latency, or one for throughput while runs are concurrent."""

    def __init__(self, path: Path) -> None:
        self._single_threaded = open_session(path)
        self._multi_threaded = open_session(path, 2) if (os.cpu_count() or 1) > 1 else self._single_threaded
        self._run_lock = threading.Lock()
        self._last_contention_time = -math.inf
        self.input_names: list[str] = [node.name for node in self._single_threaded.get_inputs()]
        self.output_names: list[str] = [node.name for node in self._single_threaded.get_outputs()]

    def run(self, output_names: list[str], inputs: Mapping[str, Ints]) -> list[Floats]:
        has_lock = self._run_lock.acquire(blocking=False)
        try:
            if not has_lock:
                self._last_contention_time = time.monotonic()
            is_contended = time.monotonic() - self._last_contention_time < _CONTENTION_WINDOW_SECONDS
            return list((self._single_threaded if is_contended else self._multi_threaded).run(output_names, inputs))
        finally:
            if has_lock:
                self._run_lock.release()
