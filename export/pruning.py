"""Remove the unselected filters from an int8 extractor's last convolution.

The flatbuffer is edited, not converted again, so every feature that stays keeps its exact value.
"""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from device_runtime.array_types import Array
from export.transpiling import ExportError

_OPS = schema.BuiltinOperator
_KEEP_CHANNELS_APART = {_OPS.MAX_POOL_2D, _OPS.AVERAGE_POOL_2D, _OPS.MEAN, _OPS.REDUCE_MAX}


def prune(extractor: bytes, keep: Array) -> bytes:
    """An extractor whose features are those numbered in `keep`, in that order."""
    model = schema.ModelT.InitFromPackedBuf(bytearray(extractor), 0)
    graph = model.subgraphs[0]
    for operator in reversed(graph.operators):
        output = graph.tensors[operator.outputs[0]]
        output.shape = [*output.shape[:-1], len(keep)]
        if output.shapeSignature is not None:
            output.shapeSignature = [*output.shapeSignature[:-1], len(keep)]
        code = model.operatorCodes[operator.opcodeIndex].builtinCode
        if code == _OPS.CONV_2D:
            break
        if code not in _KEEP_CHANNELS_APART:
            raise ExportError(
                "only an extractor that ends in a convolution and pooling can be pruned"
            )
    for index in operator.inputs[1:]:  # The filters and their biases, one row for each channel.
        tensor = graph.tensors[index]
        buffer = model.buffers[tensor.buffer]
        buffer.data = np.asarray(buffer.data).reshape(tensor.shape[0], -1)[keep].ravel()
        tensor.shape = [len(keep), *tensor.shape[1:]]
        tensor.quantization.scale = tensor.quantization.scale[keep]
        tensor.quantization.zeroPoint = tensor.quantization.zeroPoint[keep]
    builder = flatbuffers.Builder(len(extractor))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
