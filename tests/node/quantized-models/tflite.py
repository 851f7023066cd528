"""tflite.py PHOTO MODEL...: quantizes image models as the TFLite converter does, and has ai-edge-litert run them."""

import pathlib
import sys

import numpy as np
from ai_edge_litert._pywrap_tensorflow_lite_calibration_wrapper import CalibrationWrapper
from PIL import Image

sys.path.append(str(pathlib.Path(__file__).parent.parent / "tflite"))
from writer import Graph, OpResolverType, emit, schema  # noqa: E402

# The types of the ports, the activations and the biases.
SCHEMES = {
    "int8": (np.int8, np.int8, np.int32),
    "int8 with uint8 ports": (np.uint8, np.int8, np.int32),
    "int16 activations": (np.float32, np.int16, np.int64),
}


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


photo = Image.open(sys.argv[1]).convert("RGB")
for file in map(pathlib.Path, sys.argv[2:]):
    floats = widen_weights(read(file.read_bytes()))
    samples = list(crops(photo, floats.graph.tensors[floats.graph.inputs[0]].shape[1]))
    for scheme, types in SCHEMES.items():
        g = read(quantize(floats.SerializeToString(), samples, *types))
        port, x = g.graph.tensors[g.graph.inputs[0]], samples[0]
        if types[0] != np.float32:
            limits = np.iinfo(types[0])
            x = np.clip(np.round(x / port.quantization.scale) + port.quantization.zeroPoint, limits.min, limits.max)
        g.feed = {port.name.decode(): x.astype(types[0])}
        runs = [(g.feed, g.run(kernels)) for kernels in [OpResolverType.BUILTIN_REF, OpResolverType.BUILTIN]]
        emit(f"{file.stem}, {scheme}", g, runs)
