"""Convert a Keras model to TFLite, with built-in operations only."""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from device_runtime.array_types import Array


@contextlib.contextmanager
def converter_for(model: Any) -> Iterator[Any]:
    """A TFLite converter for `model`. Keras's printed summary is kept off standard output."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        model.export(folder, format="tf_saved_model", verbose=False)
        yield tf.lite.TFLiteConverter.from_saved_model(folder)


def to_int8(model: Any, calibration: Array) -> bytes:
    """Full-integer TFLite. `calibration` (n, height, width, channels) sets each layer's range."""
    with converter_for(model) as converter:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([example[None]] for example in calibration)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())
