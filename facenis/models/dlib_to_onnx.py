"""Convert dlib's face ResNet to ONNX, which OpenCV runs ten times as fast as dlib's wheel does."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from facenis.core.arrays import Array, Floats

_CHIP_SIDE = 150
_AVERAGE_RGB = (122.782, 117.001, 104.298)
_LEVELS = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)]  # channels, residual blocks


def to_onnx(weights: bytes) -> bytes:
    """From the bytes of dlib's .dat file to a graph from RGB chips in 0..255 to 128 numbers."""
    graph = _Graph(_layer_parameters(weights))
    flow = graph.node("Sub", "chip", np.array(_AVERAGE_RGB, np.float32).reshape(1, 3, 1, 1))
    flow = graph.node("Mul", flow, np.full((1, 3, 1, 1), 1 / 256, np.float32))
    flow = graph.node("Relu", graph.stem(flow))
    flow = graph.node("MaxPool", flow, kernel_shape=[3, 3], strides=[2, 2])
    channels, side = 32, 35
    for level, (width, blocks) in enumerate(_LEVELS):
        for block in range(blocks):
            shrinks = level > 0 and block == 0
            inner = graph.convolution(flow, channels, width, stride=2 if shrinks else 1)
            inner = graph.convolution(graph.node("Relu", inner), width, width)
            if shrinks:
                # The two paths differ in shape, and dlib pads the smaller with zeros.
                flow = graph.node("AveragePool", flow, kernel_shape=[2, 2], strides=[2, 2])
                flow = graph.padded(flow, channels=width - channels)
                inner = graph.padded(inner, side=side // 2 - (side - 1) // 2)
                channels, side = width, side // 2
            flow = graph.node("Relu", graph.node("Add", inner, flow))
    flow = graph.node("Flatten", graph.node("GlobalAveragePool", flow))
    return graph.serialised(graph.node("MatMul", flow, next(graph.parameters).reshape(256, 128)))


def _layer_parameters(weights: bytes) -> Iterator[Floats]:
    """Each layer's tag is followed by a version, four dimensions, and raw float32."""
    file = io.BytesIO(weights)
    for tag in re.finditer(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2", weights):
        file.seek(tag.end())
        if tag[0].endswith(b"fc_2"):
            _read_integer(file), _read_integer(file)  # the counts of outputs and inputs
        _version, *shape = (_read_integer(file) for _ in range(5))
        yield np.frombuffer(weights, "<f4", math.prod(shape), file.tell())


def _read_integer(file: io.BytesIO) -> int:
    return int.from_bytes(file.read(file.read(1)[0]), "little")


class _Graph:
    def __init__(self, parameters: Iterator[Floats]) -> None:
        self.parameters = parameters
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"flow{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def stem(self, flow: str) -> str:
        """The first convolution, 7×7 with a stride of 2, as 4×4 on squares of four pixels.

        OpenCV works on eight channels at a time, so three would waste most of its work.
        """
        filters, bias = self._filters(3, 32, kernel=7)
        even = np.pad(filters, ((0, 0), (0, 0), (0, 1), (0, 1))).reshape(32, 3, 4, 2, 4, 2)
        filters = even.transpose(0, 3, 5, 1, 2, 4).reshape(32, 12, 4, 4)
        squares = self.node("SpaceToDepth", flow, blocksize=2)
        return self.node("Conv", squares, filters, bias, kernel_shape=[4, 4])

    def convolution(self, flow: str, before: int, after: int, *, stride: int = 1) -> str:
        shape = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [int(stride == 1)] * 4}
        return self.node("Conv", flow, *self._filters(before, after, kernel=3), **shape)

    def _filters(self, before: int, after: int, *, kernel: int) -> tuple[Floats, Floats]:
        """A convolution's filters and bias, with the affine layer that follows it folded in."""
        filters, bias = np.split(next(self.parameters), [-after])
        gain, shift = next(self.parameters).reshape(2, after)
        filters = filters.reshape(after, before, kernel, kernel) * gain[:, None, None, None]
        return filters, bias * gain + shift

    def padded(self, flow: str, *, channels: int = 0, side: int = 0) -> str:
        pads = np.array([0, 0, 0, 0, 0, channels, side, side], np.int64)
        return self.node("Pad", flow, pads) if pads.any() else flow

    def serialised(self, output: str) -> bytes:
        chip = helper.make_tensor_value_info(
            "chip", TensorProto.FLOAT, [1, 3, _CHIP_SIDE, _CHIP_SIDE]
        )
        embedding = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 128])
        graph = helper.make_graph(self._nodes, "resnet", [chip], [embedding], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)
