"""Quantizes image models as the TFLite converter does."""

import pathlib
import sys

import numpy as np
from ai_edge_litert._pywrap_tensorflow_lite_calibration_wrapper import CalibrationWrapper

sys.path.append(str(pathlib.Path(__file__).parent.parent / "tflite"))
from writer import Graph, schema  # noqa: E402


def read(content):
    g = Graph()
    g.model = schema.ModelT.InitFromPackedBuf(content)
    g.graph = g.model.subgraphs[0]
    return g


def widen_weights(g):
    """The makers ship float16 weights, and the quantizer takes float32."""
    codes = [max(code.builtinCode, code.deprecatedBuiltinCode) for code in g.model.operatorCodes]
    casts = [each for each in g.graph.operators if codes[each.opcodeIndex] == schema.BuiltinOperator.DEQUANTIZE]
    for cast in casts:
        half, single = g.graph.tensors[cast.inputs[0]], g.graph.tensors[cast.outputs[0]]
        buffer = g.model.buffers[half.buffer]
        buffer.data = buffer.data.view(np.float16).astype(np.float32).view(np.uint8)
        single.buffer, half.buffer, half.type = half.buffer, 0, schema.TensorType.FLOAT32
        g.graph.operators.remove(cast)
        # Even unused, this code would be looked for among the quantizer's operators.
        g.model.operatorCodes[cast.opcodeIndex] = g.model.operatorCodes[g.graph.operators[-1].opcodeIndex]
    return g


def crops(photo, size):
    """Squares around the portrait's face, as values from -1 to 1."""
    for reach in [0.16, 0.13, 0.2, 0.24]:
        box = np.array([0.44 - reach, 0.25 - reach, 0.44 + reach, 0.25 + reach]) * photo.width
        yield np.asarray(photo.resize((size, size), box=tuple(box)), np.float32)[None] / 127.5 - 1


def quantize(content, samples, ports, activations, biases):
    quantizer = CalibrationWrapper(content, [], [])
    quantizer.Prepare()
    for sample in samples:
        quantizer.FeedTensor([sample])
    ports, activations, biases = (np.dtype(each).num for each in (ports, activations, biases))
    return quantizer.QuantizeModel(ports, ports, False, activations, biases, False, False)
