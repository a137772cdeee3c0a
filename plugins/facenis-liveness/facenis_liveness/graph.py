"""Builds MiniFASNet as an ONNX graph. Its widths and depths are read off the weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from facenis.plugin import Array

SIDE = 80
"""Pixels across the network's input."""

_STAGES = (("conv_23", "conv_3"), ("conv_34", "conv_4"), ("conv_45", "conv_5"))
_EPSILON = 1e-5  # of batch normalisation


def to_onnx(weights: Mapping[str, Array]) -> bytes:
    """From (1, 3, 80, 80) BGR in 0..255 to the (1, 3) probabilities of its classes."""
    graph = _Graph(weights)
    x = graph.unit(graph.unit("image", "conv1", stride=2), "conv2_dw", depthwise=True)
    for halving, stage in _STAGES:
        x, number = graph.bottleneck(x, halving, stride=2), 0
        while f"{(block := f'{stage}.model.{number}')}.conv.conv.weight" in weights:
            x, number = graph.add("Add", x, graph.bottleneck(x, block)), number + 1
    x = graph.unit(graph.unit(x, "conv_6_sep"), "conv_6_dw", depthwise=True, padded=False)
    x = graph.add("Flatten", graph.convolution(x, "linear", "bn"))
    x = graph.add("Gemm", x, graph.constant(weights["prob.weight"]), transB=1)
    return graph.serialized(graph.add("Softmax", x, axis=1))


class _Graph:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def bottleneck(self, x: str, name: str, stride: int = 1) -> str:
        """MobileNetV2's: widen, filter each channel, narrow. Some end in squeeze-and-excitation."""
        x = self.unit(self.unit(x, f"{name}.conv"), f"{name}.conv_dw", stride, depthwise=True)
        x, gate = self.unit(x, f"{name}.project"), f"{name}.se_module"
        if f"{gate}.fc1.weight" not in self._weights:
            return x
        squeezed = self.convolution(self.add("GlobalAveragePool", x), f"{gate}.fc1", f"{gate}.bn1")
        excited = self.convolution(self.add("Relu", squeezed), f"{gate}.fc2", f"{gate}.bn2")
        return self.add("Mul", x, self.add("Sigmoid", excited))

    def unit(self, x: str, name: str, stride: int = 1, **options: bool) -> str:
        """A convolution, and a PReLU if the weights have one for it."""
        x = self.convolution(x, f"{name}.conv", f"{name}.bn", stride, **options)
        if (slopes := self._weights.get(f"{name}.prelu.weight")) is None:
            return x
        return self.add("PRelu", x, self.constant(slopes.reshape(-1, 1, 1)))

    def convolution(
        self,
        x: str,
        name: str,
        norm: str,
        stride: int = 1,
        *,
        depthwise: bool = False,
        padded: bool = True,
    ) -> str:
        """With the batch normalisation after it folded in. A linear layer is one of 1×1."""
        kernel = self._weights[f"{name}.weight"]
        kernel = kernel if kernel.ndim == 4 else kernel[:, :, None, None]
        gain, shift, mean, variance = (
            self._weights[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _EPSILON)
        return self.add(
            "Conv",
            x,
            self.constant(kernel * scale[:, None, None, None]),
            self.constant(shift - mean * scale),
            kernel_shape=kernel.shape[2:],
            strides=[stride] * 2,
            pads=[kernel.shape[2] // 2 * padded] * 4,
            group=len(kernel) if depthwise else 1,
        )

    def serialized(self, output: str) -> bytes:
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
        classes = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 3])
        graph = helper.make_graph(self._nodes, "MiniFASNet", [image], [classes], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
        return bytes(model.SerializeToString())
