"""Run an int8 TFLite network on LiteRT, or on tflite-runtime where that is all there is."""

import importlib
import importlib.util
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from device_runtime.array_types import Array

ODDS_SCALE = 4
"""A finder gives log-odds divided by this, so that all its outputs suit one int8 range."""
RUNTIME = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
Interpreter = importlib.import_module(f"{RUNTIME}.interpreter").Interpreter


_first_use = threading.Lock()


@contextmanager
def _without_delegate_banner() -> Iterator[None]:
    """LiteRT announces XNNPACK on standard error once a process, and has no setting against it."""
    if not _first_use.acquire(blocking=False):
        yield
        return
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)


def paired(picture: Array) -> Array:
    """Two pixels side by side as one of six channels. XNNPACK takes as long over three as eight."""
    return picture.reshape(*picture.shape[:-2], -1, 6)


class Network:
    """A network with one input and one output. Each thread that calls it gets a core."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        with self._interpreter() as interpreter:
            self._input = interpreter.get_input_details()[0]
            self._output = interpreter.get_output_details()[0]
        self.input_shape: tuple[int, ...] = tuple(self._input["shape"][1:].tolist())
        self.output_size = int(self._output["shape"][-1])

    @contextmanager
    def _interpreter(self) -> Iterator[Any]:
        try:
            interpreter = self._idle.get_nowait()
        except queue.Empty:
            interpreter = Interpreter(model_content=self.model, num_threads=1)
            with _without_delegate_banner():
                interpreter.allocate_tensors()
        yield interpreter
        self._idle.put(interpreter)

    @property
    def delegated(self) -> bool:
        """Whether XNNPACK took the graph. Its start-up message appears even when it took none."""
        with self._interpreter() as interpreter:
            return any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())

    def quantised(self, values: Array) -> Array:
        """As the network takes them. Where a table gives the inputs, this is cheaper on that."""
        scale, zero = self._input["quantization"]
        if not scale or values.dtype == np.int8:
            return values
        rows = values.reshape(len(values), -1)
        # One pass that scales, rounds and saturates.
        rows = cv2.addWeighted(rows, 1 / scale, rows, 0, zero, dtype=cv2.CV_8S)
        return rows.reshape(values.shape)

    def __call__(self, batch: Array) -> Array:
        """Map inputs (n, height, width, channels), real or `quantised`, to float32 outputs."""
        batch = self.quantised(batch)
        with self._interpreter() as interpreter:
            if interpreter.tensor(self._input["index"])().shape != batch.shape:
                interpreter.resize_tensor_input(self._input["index"], batch.shape)
                interpreter.allocate_tensors()
            interpreter.set_tensor(self._input["index"], batch)
            interpreter.invoke()
            output: Array = interpreter.get_tensor(self._output["index"]).astype(np.float32)
        scale, zero = self._output["quantization"]
        return (output - np.float32(zero)) * np.float32(scale) if scale else output
