"""An ONNX graph as a plain list of layers, with what can be worked out beforehand folded in."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from facenis.core.arrays import Array


@dataclass
class Layer:
    operator: str
    inputs: list[str]
    output: str
    constants: list[Array]
    options: dict[str, Any]
    relu: bool = False

    @property
    def kernel_and_bias(self) -> list[Array]:
        """Of a Conv or a Gemm."""
        return [*self.constants, np.zeros(len(self.constants[0]), np.float32)][:2]

    @property
    def gain_and_shift(self) -> list[Array]:
        """Of a BatchNormalization."""
        scale, bias, mean, variance = self.constants
        gain = scale / np.sqrt(variance + self.options["epsilon"])
        return [gain, bias - mean * gain]


def layers_of(graph: onnx.GraphProto) -> list[Layer]:
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    uses = Counter(name for node in graph.node for name in node.input)
    layers: list[Layer] = []
    for node in graph.node:
        layer = Layer(
            node.op_type,
            [name for name in node.input if name and name not in constants],
            node.output[0],
            [constants[name] for name in node.input if name in constants],
            {option.name: onnx.helper.get_attribute_value(option) for option in node.attribute},
        )
        follows = layers and layer.inputs == [layers[-1].output] and uses[layers[-1].output] == 1
        if not layer.inputs:
            constants[layer.output] = _CONSTANTS[layer.operator](*layer.constants, **layer.options)
        elif follows and _fold(layer, into=layers[-1]):
            layers[-1].output = layer.output
        else:
            layers.append(layer)
    return layers


def _dequantised(steps: Array, scales: Array, zeros: Array, *, axis: int, block_size: int) -> Array:
    blocks = np.arange(steps.shape[axis]) // block_size
    return (steps.astype(np.float32) - zeros.take(blocks, axis)) * scales.take(blocks, axis)


_CONSTANTS: dict[str, Callable[..., Array]] = {
    "Constant": lambda value: numpy_helper.to_array(value),
    "DequantizeLinear": _dequantised,
    "Reshape": lambda values, shape: values.reshape(shape),
}


def _fold(layer: Layer, *, into: Layer) -> bool:
    """Let a layer do the next one's work too, if it can."""
    match into.operator, layer.operator:
        case "Conv" | "Gemm", "BatchNormalization" if not into.relu:
            (kernel, bias), (gain, shift) = into.kernel_and_bias, layer.gain_and_shift
            into.constants = [(kernel.T * gain).T, bias * gain + shift]
        case "Conv" | "Gemm", "Relu":
            into.relu = True
        # PyTorch writes a PixelUnshuffle as a Reshape, this Transpose, and another Reshape.
        case "Reshape", "Transpose" if layer.options["perm"] == [0, 1, 3, 5, 2, 4]:
            into.operator, into.options = "PixelUnshuffle", {"side": int(into.constants[0][-1])}
        case ("PixelUnshuffle", "Reshape") | (_, "Dropout"):
            pass
        case _:
            return False
    return True
