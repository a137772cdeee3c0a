"""Translates the ONNX graphs of the built-in networks into ncnn's form.

That is a text with a line for each layer, and the layers' weights one after another. The numbered
settings are those of ncnn's docs/developer-guide/operators.md.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from facenis.core.arrays import Array

_MAGIC = 7767517
_FLOAT32_TAG = bytes(4)
_NEAREST, _CHANNELS_LAST = 1, 3
_ARITHMETIC = {"Add": 0, "Sub": 1, "Mul": 2}
_ACTIVATION = 9
_ACTIVATIONS = {"Relu": 1, "Sigmoid": 4}


@dataclass
class _Layer:
    kind: str
    settings: dict[int, Any] = field(default_factory=dict)
    kernel: Array | None = None
    vectors: list[Array] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def to_ncnn(graph: bytes) -> tuple[str, bytes]:
    """The layers and their weights. Raises `KeyError` for an operator that is not known here."""
    model = onnx.load_from_string(graph).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.initializer}
    source = next(value.name for value in model.input if value.name not in constants)
    uses = Counter(name for node in model.node for name in node.input)
    layers = [_Layer("Input", outputs=[source])]
    for node in model.node:
        options = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        given = [constants[name] for name in node.input if name in constants]
        flowing = [name for name in node.input if name and name not in constants]
        if not flowing:
            constants[node.output[0]] = _CONSTANTS[node.op_type](*given, **options)
            continue
        last = layers[-1]
        follows = flowing == last.outputs and uses[flowing[0]] == 1
        if not (follows and _fold(last, node.op_type, given, options)):
            layers.append(_layer(node.op_type, given, options))
            layers[-1].inputs = flowing
        layers[-1].outputs = [node.output[0]]
    layers = _with_splits(layers)
    return _text(layers), b"".join(map(_weights, layers))


def _dequantised(steps: Array, scales: Array, zeros: Array, *, axis: int, block_size: int) -> Array:
    blocks = np.arange(steps.shape[axis]) // block_size
    return (steps.astype(np.float32) - zeros.take(blocks, axis)) * scales.take(blocks, axis)


_CONSTANTS: dict[str, Callable[..., Array]] = {
    "Constant": lambda value: numpy_helper.to_array(value),
    "DequantizeLinear": _dequantised,
    "Reshape": lambda values, shape: values.reshape(shape),
}


def _fold(layer: _Layer, operator: str, given: list[Array], options: dict[str, Any]) -> bool:
    """Let a layer do the next operator's work too, if it can."""
    if layer.kind == "Reorg":
        return operator in ("Transpose", "Reshape")
    is_linear = layer.kernel is not None and _ACTIVATION not in layer.settings
    if is_linear and layer.kernel is not None and operator == "BatchNormalization":
        gain, shift = _normalisation(given, options)
        layer.kernel = (layer.kernel.T * gain).T
        layer.vectors = [layer.vectors[0] * gain + shift]
    elif is_linear and operator in _ACTIVATIONS:
        layer.settings[_ACTIVATION] = _ACTIVATIONS[operator]
    else:
        return operator == "Dropout"
    return True


def _normalisation(given: list[Array], options: dict[str, Any]) -> list[Array]:
    scale, bias, mean, variance = given
    gain = scale / np.sqrt(variance + options["epsilon"])
    return [gain, bias - mean * gain]


def _layer(operator: str, given: list[Array], options: dict[str, Any]) -> _Layer:
    match operator:
        case "Conv":
            kernel, groups = given[0], options["group"]
            settings = {0: len(kernel), 1: kernel.shape[-1], 2: options["dilations"][0]}
            settings |= {3: options["strides"][0], 4: options["pads"][0], 5: 1, 6: kernel.size}
            bias = given[1:] or [np.zeros(len(kernel))]
            if groups > 1:
                return _Layer("ConvolutionDepthWise", settings | {7: groups}, kernel, bias)
            return _Layer("Convolution", settings, kernel, bias)
        case "Gemm" if options["transB"]:
            kernel, bias = given[0], given[1:]
            return _Layer("InnerProduct", {0: len(kernel), 1: 1, 2: kernel.size}, kernel, bias)
        case "BatchNormalization":
            return _Layer("Scale", {0: len(given[0]), 1: 1}, None, _normalisation(given, options))
        case "PRelu":
            return _Layer("PReLU", {0: given[0].size}, None, given)
        case "Add" | "Sub" | "Mul":
            scalar = {1: 1, 2: f"{given[0].item():e}"} if given else {}
            return _Layer("BinaryOp", {0: _ARITHMETIC[operator]} | scalar)
        case "MaxPool":
            return _Layer(
                "Pooling", {1: options["kernel_shape"][0], 2: options["strides"][0], 5: 1}
            )
        case "Resize" if options["mode"] == b"nearest":
            return _Layer("Interp", {0: _NEAREST, 1: f"{given[-1][2]:e}", 2: f"{given[-1][3]:e}"})
        case "Transpose" if options["perm"] == [0, 2, 3, 1]:
            return _Layer("Permute", {0: _CHANNELS_LAST})
        case "Reshape" if len(given[0]) == 3:
            return _Layer("Reshape", {0: given[0][2], 1: given[0][1]})
        case "Reshape" if len(given[0]) == 6:  # how PyTorch begins a PixelUnshuffle
            return _Layer("Reorg", {0: given[0][-1]})
        case "DepthToSpace" if options["mode"] == b"CRD":
            return _Layer("PixelShuffle", {0: options["blocksize"]})
        case "Flatten" | "Sigmoid":
            return _Layer(operator)
    raise KeyError(operator)


def _with_splits(layers: list[_Layer]) -> list[_Layer]:
    """In ncnn, each reader of a layer's output needs a copy of its own."""
    split = []
    for layer in layers:
        name = layer.outputs[0]
        readers = [other for other in layers if name in other.inputs]
        split.append(layer)
        if len(readers) > 1:
            copies = [f"{name}_{number}" for number in range(len(readers))]
            split.append(_Layer("Split", inputs=[name], outputs=copies))
            for reader, copy in zip(readers, copies, strict=True):
                reader.inputs[reader.inputs.index(name)] = copy
    return split


def _text(layers: list[_Layer]) -> str:
    lines = [[_MAGIC], [len(layers), sum(len(layer.outputs) for layer in layers)]]
    for number, layer in enumerate(layers):
        wiring = [len(layer.inputs), len(layer.outputs), *layer.inputs, *layer.outputs]
        settings = (f"{key}={value}" for key, value in layer.settings.items())
        lines.append([layer.kind, number, *wiring, *settings])
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def _weights(layer: _Layer) -> bytes:
    kernel = [] if layer.kernel is None else [_FLOAT32_TAG, layer.kernel.astype("<f4").tobytes()]
    return b"".join([*kernel, *(vector.astype("<f4").tobytes() for vector in layer.vectors)])
