"""The same VGG16 for ONNX Runtime, as a peer to time LiteRT against."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from device_runtime.array_types import Array


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs: Array) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, Array] | None:
        return next(({"pixels": one[None]} for one in self._inputs), None)


def write_onnx(vgg: Any, calibration: Array, folder: Path) -> None:
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def add(operation: str, *values: Any, **attributes: Any) -> None:
        names = [f"constant{len(constants) + number}" for number in range(len(values))]
        constants.extend(
            numpy_helper.from_array(np.asarray(v, np.float32), n)
            for v, n in zip(values, names, strict=True)
        )
        source = nodes[-1].output[0] if nodes else "pixels"
        nodes.append(
            helper.make_node(operation, [source, *names], [f"maps{len(nodes)}"], **attributes)
        )

    for layer in vgg.layers:
        if isinstance(layer, keras.layers.Rescaling):
            add("Mul", layer.scale)
            add("Add", layer.offset)
            add("Transpose", perm=[0, 3, 1, 2])
        elif isinstance(layer, keras.layers.Conv2D):
            kernel, bias = layer.get_weights()
            add("Conv", kernel.transpose(3, 2, 0, 1), bias, pads=[1, 1, 1, 1])
            add("Relu")
        elif isinstance(layer, keras.layers.MaxPooling2D):
            add("MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("GlobalAveragePool")
    pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, [1, 224, 224, 3])
    features = helper.make_tensor_value_info(
        nodes[-1].output[0], onnx.TensorProto.FLOAT, [1, 512, 1, 1]
    )
    graph = helper.make_graph(nodes, "vgg16", [pixels], [features], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, folder / "vgg16-float32.onnx")
    # Unsigned activations with signed weights are ONNX Runtime's fast path on x86-64. Without VNNI
    # that path overflows, and gives wrong features, unless the weights keep to seven bits.
    quantization.quantize_static(
        folder / "vgg16-float32.onnx",
        folder / "vgg16-int8.onnx",
        _Calibration(calibration),
        quant_format=quantization.QuantFormat.QOperator,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
