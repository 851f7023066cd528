"""One-operator TFLite models, in float and in 8 bits."""

import pathlib
import sys

import numpy as np
from files import Input, noise, random, save, sizes, weights, whole

sys.path.append(str(pathlib.Path(__file__).parents[2] / "node/tflite"))
from writer import Graph, Interpreter, schema  # noqa: E402

SAME = schema.Padding.SAME
IMAGES = [(1, 8, 8, 8), (1, 251, 257, 1), (32, 17, 19, 13), (1, 112, 112, 64)]
STEP = 1 / 64


def ints(*values):
    return np.array(values, np.int32)


def int8(*shape):
    return whole(*shape, type="int8", low=-128, high=127)


def add_operand(graph, operand):
    """A pair is a constant and its scale."""
    if isinstance(operand, Input):
        return graph.input(np.zeros(operand.shape, operand.type), *[STEP] * (operand.type == "int8"))
    return graph.constant(*operand) if isinstance(operand, tuple) else graph.constant(operand)


def case(operator, *operands, options=None, note="", result=None, quantization=(STEP * 2,), **fields):
    graph = Graph()
    tensors = [add_operand(graph, operand) for operand in operands]
    given = [x for x in operands if isinstance(x, Input)]
    result = result or given[0].type
    output = graph.tensor(result, (), *quantization * (result == "int8"))
    graph.operator(operator, tensors, output, options, **fields)
    # Converters store the shapes of results, and the peer depends on them.
    interpreter = Interpreter(model_content=graph.SerializeToString())
    interpreter.allocate_tensors()
    graph.graph.tensors[output].shape = list(interpreter.get_output_details()[0]["shape"])
    names = ", ".join(sizes(x.shape) + ("" if x.type == "float32" else f" {x.type}") for x in given)
    save(f"{operator} {names}{note and ', ' + note}", ".tflite", graph, dict(zip(graph.feed, given)), 0.05 if result == "int8" else 1e-3)


def parameters(x, outputs, *shape):
    if x.type == "float32":
        return weights(*shape), weights(outputs)
    scale = 1 / 64 / np.sqrt(np.prod(shape) / outputs)
    return (random.integers(-127, 128, shape, np.int8), scale), (np.zeros(outputs, np.int32), scale * STEP)


def convolutions():
    for make in [noise, int8]:
        for shape, outputs, kernel, stride in [
            ((1, 8, 8, 4), 4, 3, 1),
            ((1, 224, 224, 3), 32, 3, 2),
            ((1, 56, 56, 64), 64, 3, 1),
            ((1, 56, 56, 24), 144, 1, 1),
            ((1, 37, 41, 13), 17, 5, 1),
            ((1, 128, 128, 32), 1, 3, 1),
            ((1, 251, 257, 1), 1, 5, 1),
            ((1, 1, 4001, 16), 16, 9, 1),
        ]:
            x, height = make(*shape), min(kernel, shape[1])
            layout = dict(padding=SAME, strideW=stride, strideH=stride, note=f"{outputs} of {height}x{kernel}, stride {stride}")
            case("CONV_2D", x, *parameters(x, outputs, outputs, height, kernel, shape[3]), options="Conv2D", **layout)
        for shape, kernel, stride in [
            ((1, 7, 7, 960), 3, 1),
            ((1, 56, 56, 144), 3, 1),
            ((1, 112, 112, 96), 3, 2),
            ((1, 28, 28, 240), 5, 1),
            ((32, 17, 19, 13), 3, 1),
            ((1, 251, 257, 3), 5, 1),
        ]:
            x = make(*shape)
            layout = dict(padding=SAME, strideW=stride, strideH=stride, note=f"{kernel}x{kernel}, stride {stride}")
            filters = parameters(x, shape[3], 1, kernel, kernel, shape[3])
            case("DEPTHWISE_CONV_2D", x, *filters, options="DepthwiseConv2D", depthMultiplier=1, **layout)
        for rows, depth, columns in [(1, 16, 16), (1, 1280, 1001), (128, 384, 384), (37, 101, 53), (512, 512, 1)]:
            x = make(rows, depth)
            case("FULLY_CONNECTED", x, *parameters(x, columns, columns, depth), options="FullyConnected", note=f"{columns} columns")
    layout = dict(options="TransposeConv", padding=SAME, strideW=2, strideH=2)
    case("TRANSPOSE_CONV", ints(1, 56, 56, 32), weights(32, 4, 4, 64), noise(1, 28, 28, 64), **layout)
    case("TRANSPOSE_CONV", ints(1, 256, 256, 1), weights(1, 2, 2, 16), noise(1, 128, 128, 16), **layout)
    case("BATCH_MATMUL", noise(12, 128, 64), noise(12, 64, 128), options="BatchMatMul")


def windows():
    for x in [noise(*shape) for shape in IMAGES] + [int8(1, 56, 56, 64)]:
        same = dict(quantization=(STEP,))
        layout = dict(options="Pool2D", padding=SAME, strideW=2, strideH=2, filterWidth=3, filterHeight=3, **same)
        case("MAX_POOL_2D", x, **layout)
        case("AVERAGE_POOL_2D", x, **layout)
        case("MEAN", x, ints(1, 2), options="Reducer", keepDims=True, quantization=(STEP / 32,))
        doubled = ints(x.shape[1] * 2, x.shape[2] * 2)
        case("RESIZE_BILINEAR", x, doubled, options="ResizeBilinear", halfPixelCenters=True, **same)
        case("RESIZE_NEAREST_NEIGHBOR", x, doubled, options="ResizeNearestNeighbor", **same)
        case("PAD", x, ints([0, 0], [1, 1], [1, 1], [0, 0]), **same)
        case("CONCATENATION", x, x, options="Concatenation", axis=3, **same)
        case("TRANSPOSE", x, ints(0, 3, 1, 2), **same)


def elementwise():
    for x in [noise(1, 16), noise(1, 56, 56, 64), int8(1, 56, 56, 64)]:
        case("ADD", x, x, options="Add")
        case("MUL", x, Input(x.shape[-1:], x.type, x.low, x.high), options="Mul")
        case("RELU", x)
        case("HARD_SWISH", x)
        case("LEAKY_RELU", x, options="LeakyRelu", alpha=0.1)
        case("LOGISTIC", x, quantization=(1 / 256, -128))
        case("TANH", x, quantization=(1 / 128,))
        case("SOFTMAX", x, options="Softmax", beta=1, quantization=(1 / 256, -128))
        case("ARG_MAX", x, ints(-1), options="ArgMax", outputType=schema.TensorType.INT32, result="int32")
    x = noise(61, 1009)
    for operator in ["GELU", "ELU", "EXP", "SIN", "COS", "SQUARE", "FLOOR", "LOG_SOFTMAX"]:
        case(operator, x)
    for operator in ["LOG", "RSQRT"]:
        case(operator, noise(61, 1009, low=0.1))
    case("QUANTIZE", x, result="int8")
    case("DEQUANTIZE", int8(61, 1009), result="float32")
    for operator in ["SUM", "REDUCE_MAX"]:
        case(operator, x, ints(1), options="Reducer")
    case("L2_NORMALIZATION", x, options="L2Norm")
    case("SOFTMAX", noise(1, 256, 256, 2), options="Softmax", beta=1)


GROUPS = [convolutions, windows, elementwise]
