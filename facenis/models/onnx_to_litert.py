"""Translates the ONNX graphs of the built-in networks for LiteRT, and knows only their operators.

LiteRT puts an image's channels last. Only their number is written for each tensor: it works out
the rest of each shape from the input's.
"""

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from facenis.core.arrays import Array
from facenis.models.onnx_layers import Layer, layers_of

_Op = schema.BuiltinOperator
_TYPES = {"float32": "FLOAT32", "int8": "INT8", "int32": "INT32"}
_ANY_SIDE = 64
_CHANNELS = 3  # the axis


def to_litert(content: bytes, *, quantised: bool = False) -> bytes:
    """`quantised` does 1×1 convolutions and dense layers in 8 bits."""
    graph = onnx.load_from_string(content).graph
    layers, writer = layers_of(graph), _Writer(quantised)
    source = next(value for value in graph.input if value.name == layers[0].inputs[0])
    tensors = {source.name: writer.image(source.type.tensor_type.shape.dim[1].dim_value)}
    for layer in layers:
        tensors[layer.output] = writer.translate(layer, *(tensors[name] for name in layer.inputs))
    return writer.finish({output.name: tensors[output.name] for output in graph.output})


class _Writer:
    """A tensor is known by its number, and `x` is the one that flows into a layer."""

    def __init__(self, quantised: bool) -> None:
        self._quantised = quantised
        self._graph = schema.SubGraphT(tensors=[], inputs=[0], operators=[])
        self._model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self._graph], buffers=[schema.BufferT()]
        )

    def image(self, channels: int) -> int:
        self._graph.tensors.append(schema.TensorT([1, _ANY_SIDE, _ANY_SIDE, channels], name=""))
        return len(self._graph.tensors) - 1

    def translate(self, layer: Layer, x: int, *others: int) -> int:
        constants, options = layer.constants, layer.options
        match layer.operator:
            case "Conv":
                return self._convolution(x, layer)
            case "Gemm" if options["transB"]:
                kernel, bias = layer.kernel_and_bias
                # Its columns follow a flattened image, whose channels are now last.
                kernel = kernel.reshape(len(kernel), self._channels(x), -1).swapaxes(1, 2)
                return self._product(x, kernel.reshape(len(kernel), -1), bias, relu=layer.relu)
            case "Flatten":
                return x  # a dense layer does it
            case "Transpose" if options["perm"] == [0, 2, 3, 1]:
                return x
            case "Reshape":
                return self._add(_Op.RESHAPE, x, constants[0].astype(np.int32))
            case "PixelUnshuffle":
                area = options["side"] ** 2
                blocks, channels = schema.SpaceToDepthOptionsT(options["side"]), self._channels(x)
                x = self._add(_Op.SPACE_TO_DEPTH, x, options=blocks, channels=area * channels)
                return self._interleaved(x, area)
            case "DepthToSpace" if options["mode"] == b"CRD":
                side = options["blocksize"]
                return self._spread(self._interleaved(x, self._channels(x) // side**2), side)
            case "Resize" if options["mode"] == b"nearest":
                # LiteRT's own operator would have to be told the size.
                side, joined = int(constants[-1][-1]), schema.ConcatenationOptionsT(_CHANNELS)
                copies, channels = [x] * side**2, self._channels(x) * side**2
                x = self._add(_Op.CONCATENATION, *copies, options=joined, channels=channels)
                return self._spread(x, side)
            case "MaxPool":
                valid = schema.Padding.VALID
                window = schema.Pool2DOptionsT(valid, *options["strides"], *options["kernel_shape"])
                return self._add(_Op.MAX_POOL_2D, x, options=window)
            case "BatchNormalization":
                gain, shift = layer.gain_and_shift
                x = self._add(_Op.MUL, x, gain, options=schema.MulOptionsT())
                return self._add(_Op.ADD, x, shift, options=schema.AddOptionsT())
            case "Add" | "Sub" | "Mul" as name:
                plain = getattr(schema, f"{name}OptionsT")()
                return self._add(getattr(_Op, name.upper()), x, *others, *constants, options=plain)
            case "PRelu":
                return self._add(_Op.PRELU, x, constants[0].reshape(1, 1, -1))
            case "Sigmoid":
                return self._add(_Op.LOGISTIC, x)
        raise ValueError(f"cannot translate this {layer.operator}")

    def finish(self, outputs: dict[str, int]) -> bytes:
        self._graph.outputs = list(outputs.values())
        for name, tensor in outputs.items():
            self._graph.tensors[tensor].name = name
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _convolution(self, x: int, layer: Layer) -> int:
        kernel, bias = layer.kernel_and_bias
        if kernel.shape[2:] == (1, 1) and self._quantised:
            return self._product(x, kernel[..., 0, 0], bias, relu=layer.relu, of_pixels=True)
        stride, dilation, rim = (layer.options[key][0] for key in ("strides", "dilations", "pads"))
        padding = schema.Padding.SAME
        if stride > 1:  # LiteRT would pad only the far side
            rims = np.array([[0, 0], [rim, rim], [rim, rim], [0, 0]], np.int32)
            x, padding = self._add(_Op.PAD, x, rims), schema.Padding.VALID
        if layer.options["group"] > 1:
            code, kernel = _Op.DEPTHWISE_CONV_2D, kernel.transpose(1, 2, 3, 0)
            options = schema.DepthwiseConv2DOptionsT(padding, stride, stride, depthMultiplier=1)
        else:
            code, kernel = _Op.CONV_2D, kernel.transpose(0, 2, 3, 1)
            options = schema.Conv2DOptionsT(padding, stride, stride)
        options.dilationWFactor = options.dilationHFactor = dilation
        options.fusedActivationFunction = int(layer.relu)
        return self._add(code, x, kernel, bias, options=options, channels=len(bias))

    def _product(
        self, x: int, kernel: Array, bias: Array, *, relu: bool = False, of_pixels: bool = False
    ) -> int:
        """Given weights of 8 bits, LiteRT rounds each row of the input to 8 bits as it goes."""
        options = schema.FullyConnectedOptionsT(
            int(relu), keepNumDims=of_pixels, asymmetricQuantizeInputs=True
        )
        if self._quantised:
            steps = abs(kernel).max(axis=1).clip(1e-12) / 127
            weights = self._constant((kernel / steps[:, None]).round().astype(np.int8))
            self._graph.tensors[weights].quantization = schema.QuantizationParametersT(
                scale=steps, zeroPoint=np.zeros(len(steps), np.int64)
            )
        else:
            weights = self._constant(kernel)
        return self._add(_Op.FULLY_CONNECTED, x, weights, bias, options=options, channels=len(bias))

    def _interleaved(self, x: int, groups: int) -> int:
        """With the first channel of each group first, and so on."""
        order = np.arange(self._channels(x)).reshape(groups, -1).T.ravel()
        kernel = np.eye(len(order), dtype=np.float32)[order]
        return self._product(x, kernel, np.zeros(len(order), np.float32), of_pixels=True)

    def _spread(self, x: int, side: int) -> int:
        """With each pixel's channels shared out over a square of this side."""
        blocks, channels = schema.DepthToSpaceOptionsT(side), self._channels(x) // side**2
        return self._add(_Op.DEPTH_TO_SPACE, x, options=blocks, channels=channels)

    def _add(
        self, code: int, x: int, *others: int | Array, options: object = None, channels: int = 0
    ) -> int:
        operator = schema.OperatorT(
            opcodeIndex=len(self._model.operatorCodes),
            inputs=[x, *(one if isinstance(one, int) else self._constant(one) for one in others)],
            outputs=[self.image(channels or self._channels(x))],
        )
        if options:
            kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptionsType, operator.builtinOptions = kind, options
        self._model.operatorCodes.append(schema.OperatorCodeT(code, builtinCode=code))
        self._graph.operators.append(operator)
        return int(operator.outputs[0])

    def _constant(self, values: Array) -> int:
        kind, buffers = getattr(schema.TensorType, _TYPES[values.dtype.name]), self._model.buffers
        self._graph.tensors.append(schema.TensorT(list(values.shape), kind, len(buffers), name=""))
        buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return len(self._graph.tensors) - 1

    def _channels(self, x: int) -> int:
        return int(self._graph.tensors[x].shape[_CHANNELS])
