"""Float TFLite operators. ai-edge-litert gives the expected values."""

import itertools
import pathlib
import struct

import numpy as np
from writer import Graph, OpResolverType, emit, schema

from cases import choose, floats, random

SAME, VALID = 0, 1
KERNELS = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def ints(*values):
    return np.array(values, np.int32)


def options(kind, **fields):
    return {"options": kind, **fields}


class Model(Graph):
    def add(self, kind, inputs, table=None, types=(np.float32,), shape=()):
        """An input is a tensor's index, a constant, or None."""
        inputs = [-1 if x is None else x if type(x) is int else self.constant(x) for x in inputs]
        return self.operator(kind, inputs, [self.tensor(dtype, shape) for dtype in types], **(table or {}))[0]


def operator(kind, operands, table=None, types=None, varying=(0,)):
    model = Model()
    inputs = [model.input(x) if i in varying else x for i, x in enumerate(operands)]
    model.add(kind, inputs, table, types or [operands[varying[0]].dtype])
    model.check(f"{kind} on {[np.shape(x) for x in operands]} with {table}", KERNELS)


def windows():
    for _ in range(12):
        common = {"padding": choose(SAME, VALID), "fusedActivationFunction": choose(0, 1, 2, 3)}
        window = {**common, "strideH": choose(1, 2, 3), "strideW": choose(1, 2)}
        dilated = {**window, "dilationHFactor": choose(1, 2), "dilationWFactor": choose(1, 3)}
        x, kernel = floats(choose(1, 2), choose(8, 9), 11, 6), (choose(1, 2, 3), choose(1, 3))
        operator("CONV_2D", [x, floats(4, *kernel, choose(3, 6)), floats(4)], options("Conv2D", **dilated))
        multiplier = choose(1, 2)
        table = options("DepthwiseConv2D", depthMultiplier=multiplier, **dilated)
        operator("DEPTHWISE_CONV_2D", [x, floats(1, *kernel, 6 * multiplier), floats(6 * multiplier)], table)
        table = options("Conv3D", strideD=2, **dilated)
        operator("CONV_3D", [floats(1, 4, 8, 9, 2), floats(2, *kernel, 2, 3), floats(3)], table)
        for kind in ["MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"]:
            operator(kind, [x], options("Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **window))
        strides = (window["strideH"], window["strideW"])
        extra = [0, 0] if window["padding"] == SAME else [k - 1 for k in kernel]
        size = [n * s + e - int(random.integers(s)) for n, s, e in zip(x.shape[1:3], strides, extra)]
        operands = [ints(len(x), *size, 5), floats(5, *kernel, 6), x, floats(5)]
        operator("TRANSPOSE_CONV", operands, options("TransposeConv", **window), varying=[2])


def mediapipe():
    """Its transposed convolution is the built-in one with the inputs in another order."""
    for padding, kernel, size in [(SAME, 2, (8, 18)), (SAME, 4, (8, 18)), (VALID, 3, (9, 18))]:
        x, weights, bias = floats(1, 4, 6, 3), floats(2, kernel, kernel, 3), floats(2)
        builtin, custom = Model(), Model()
        table = options("TransposeConv", padding=padding, strideH=2, strideW=3)
        builtin.add("TRANSPOSE_CONV", [ints(1, *size, 2), weights, builtin.input(x), bias], table)
        table = {"custom": struct.pack("<3i", padding + 1, 3, 2)}
        custom.add("Convolution2DTransposeBias", [custom.input(x), weights, bias], table, shape=(1, *size, 2))
        (expected,) = builtin.run().values()
        emit(f"Convolution2DTransposeBias by {kernel}", custom, [(custom.feed, {"t3": expected})])


def images():
    x = floats(2, 6, 9, 4)
    for (corners, half), size in itertools.product([(0, 0), (1, 0), (0, 1)], [(12, 18), (5, 13), (1, 1), (6, 9)]):
        for kind, table in [("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")]:
            operator(kind, [x, ints(*size)], options(table, alignCorners=corners, halfPixelCenters=half))
    operator("DEPTH_TO_SPACE", [floats(2, 3, 4, 12)], options("DepthToSpace", blockSize=2))
    operator("SPACE_TO_DEPTH", [x], options("SpaceToDepth", blockSize=3))
    operator("SPACE_TO_BATCH_ND", [x, ints(2, 3), ints([1, 3], [2, 1])])
    operator("BATCH_TO_SPACE_ND", [floats(12, 3, 4, 2), ints(2, 3), ints([1, 0], [2, 1])])
    operator("LOCAL_RESPONSE_NORMALIZATION", [x], options("LocalResponseNormalization", radius=1, bias=2, alpha=0.3, beta=0.6))
    for crops in [ints([0, 1], [0, 0]), ints([3, 0], [1, 2])]:
        model = Model()
        phases = model.add("SPACE_TO_BATCH_ND", [model.input(floats(2, 7, 9, 4)), ints(2, 3), ints([2, 3], [3, 3])])
        table = options("Conv2D", padding=VALID, strideH=1, strideW=1)
        model.add("BATCH_TO_SPACE_ND", [model.add("CONV_2D", [phases, floats(5, 3, 3, 4), floats(5)], table), ints(2, 3), crops])
        model.check("a dilated convolution")


def arithmetic():
    x, y = 3 * floats(2, 3, 5), floats(3, 1)
    for kind in "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE".split():
        operator(kind, [x])
    for kind in ["LOG", "RSQRT", "SQRT"]:
        operator(kind, [np.abs(x)])
    for kind in "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM POW PRELU SQUARED_DIFFERENCE".split():
        operator(kind, [np.abs(x) if kind == "POW" else x, y], varying=[0, 1])
    for kind in ["FLOOR_DIV", "FLOOR_MOD"]:
        operator(kind, [ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, -3)])
    for kind, activation in itertools.product(["Add", "Sub", "Mul", "Div"], [0, 1, 3]):
        for operands in [[x, y], [ints(9, -9, 4), ints(2)]]:
            operator(kind.upper(), operands, options(kind, fusedActivationFunction=activation))
    operator("ADD_N", [x, x * x, -x], varying=[0, 1, 2])
    operator("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3))
    operator("SOFTMAX", [x], options("Softmax", beta=0.7))
    operator("L2_NORMALIZATION", [x * np.float32([[0], [1], [1]])], options("L2Norm"))
    operator("CAST", [x], types=[np.int32])
    operator("CAST", [np.uint8([0, 200])], types=[np.float32])
    for a, b in itertools.product([False, True], repeat=2):
        operator("GELU", [x / 3], options("Gelu", approximate=a))
        operator("CUMSUM", [x, np.int32(1)], options("Cumsum", exclusive=a, reverse=b))
        operator("BATCH_MATMUL", [floats(2, 1, 4, 4), floats(3, 4, 4)], options("BatchMatMul", adjX=a, adjY=b), varying=[0, 1])
        table = options("FullyConnected", keepNumDims=a, fusedActivationFunction=1)
        operator("FULLY_CONNECTED", [x, floats(7, 5), floats(7) if b else None], table)
    for kind, axes in itertools.product("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD".split(), [ints(0, -1), ints(1, 1)]):
        operator(kind, [x, axes], options("Reducer", keepDims=choose(False, True)))
    model = Model()
    model.add("PRELU", [model.input(x), model.add("DEQUANTIZE", [np.float16(floats(5))])])
    model.check("float16 weights")


def logic():
    x, y = np.round(floats(3, 4, 5)), np.round(floats(4, 1))
    for kind in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        operator(kind, [x, y], types=[bool])
    for kind in ["LOGICAL_AND", "LOGICAL_OR"]:
        operator(kind, [x > 0, y >= 0])
    operator("LOGICAL_NOT", [x > 0])
    for kind in ["REDUCE_ALL", "REDUCE_ANY"]:
        operator(kind, [x >= 0, ints(0)], options("Reducer"))
    for condition in [x > 0, np.array([True, False, True])]:
        operator("SELECT", [condition, x, x + 5], varying=[1, 0])
    operator("SELECT_V2", [y > 0, x, floats(5)], varying=[1, 0])
    operator("ARG_MAX", [x, ints(1)], options("ArgMax", outputType=schema.TensorType.INT32), [np.int32])
    operator("ARG_MIN", [x, ints(-1)], options("ArgMin", outputType=schema.TensorType.INT64), [np.int64])
    operator("TOPK_V2", [x, np.int32(3)], types=[np.float32, np.int32])
    for axis in [-1, 1]:
        operands = [ints([0, 3], [-1, 4], [2, 1]), np.int32(4), np.float32(2), np.float32(-1)]
        operator("ONE_HOT", operands, options("OneHot", axis=axis), [np.float32])


def shapes():
    x = floats(2, 1, 6, 4)
    operator("RESHAPE", [x, ints(-1, 8)])
    operator("RESHAPE", [x], options("Reshape", newShape=[3, -1]))
    operator("SQUEEZE", [x], options("Squeeze", squeezeDims=[-3]))
    operator("EXPAND_DIMS", [x, ints(-1)])
    operator("TRANSPOSE", [x, ints(3, 0, 2, 1)])
    operator("CONCATENATION", [x, floats(2, 1, 3, 4)], options("Concatenation", axis=-2))
    operator("PACK", [x, -x], options("Pack", valuesCount=2, axis=-2))
    operator("UNPACK", [x], options("Unpack", num=4, axis=-1), [np.float32] * 4)
    operator("SPLIT", [np.int32(2), x], options("Split", numSplits=3), [np.float32] * 3, varying=[1])
    operator("SPLIT_V", [x, ints(1, -1, 2), np.int32(2)], options("SplitV", numSplits=3), [np.float32] * 3)
    margins = ints([1, 0], [0, 0], [2, 3], [0, 1])
    operator("PAD", [x, margins])
    operator("PADV2", [x, margins, np.float32(7)])
    for mode in [0, 1]:
        operator("MIRROR_PAD", [x, margins], options("MirrorPad", mode=mode))
    operator("SLICE", [x, ints(1, 0, 2, 1), ints(1, 1, -1, 2)])
    operator("REVERSE_V2", [x, ints(2)])
    operator("TILE", [x, ints(2, 3, 1, 2)])
    operator("BROADCAST_TO", [x, ints(3, 2, 5, 6, 4)])
    operator("FILL", [ints(2, 3), np.float32(4)], varying=[1])
    operator("GATHER", [x, ints([5, 0], [1, 1])], options("Gather", axis=2), varying=[0, 1])
    operator("GATHER_ND", [x, ints([1, 0, 3], [0, 0, 5])], varying=[0, 1])
    operator("EMBEDDING_LOOKUP", [ints(2, 0), floats(3, 4)], types=[np.float32])
    operator("SHAPE", [x], options("Shape", outType=schema.TensorType.INT32), [np.int32])
    operator("RANK", [x], types=[np.int32])
    for begin, end, steps, masks in [
        ((0, 0, 1, -1), (2, 1, 5, 0), (1, 1, 2, -1), {}),
        ((1, 0, 3, 2), (0, 0, 1, 0), (1, 1, -2, -1), {"beginMask": 0b0101, "endMask": 0b1011}),
        ((-1, 0, 2), (0, 1, 3), (1, 1, 1), {"shrinkAxisMask": 0b101}),
        ((1, 0, 1), (2, 0, 3), (1, 1, 1), {"ellipsisMask": 0b010}),
        ((0, 0, 0, 2), (0, 0, 0, 3), (1, 1, 1, 1), {"newAxisMask": 0b0101, "ellipsisMask": 0b0010, "shrinkAxisMask": 0b1000}),
        ((1, 0, 2, 1), (1, 1, 3, 2), (1, 1, 1, 1), {"offset": True}),
    ]:
        operator("STRIDED_SLICE", [x, ints(*begin), ints(*end), ints(*steps)], options("StridedSlice", **masks))


def unusual():
    """Models with no expected outputs, for the reader's own tests."""

    def small():
        model = Model()
        table = options("Conv2D", strideH=1, strideW=1, fusedActivationFunction=1)
        image = model.add("CONV_2D", [model.input(floats(1, 2, 2, 1)), np.float32([[[[-2]]]]), np.float32([5])], table)
        return model, model.add("RESHAPE", [image, ints(4)])

    emit("small", small()[0], [])
    model, last = small()
    model.add("Mine", [model.add("LSH_PROJECTION", [model.add("SKIP_GRAM", [last])])], {"custom": b""})
    emit("unknownOperators", model, [])
    listed = (pathlib.Path(__file__).parents[3] / "docs/operators.md").read_text().split("generated: tflite")[1].split("<!--")[0]
    for name, code in vars(schema.BuiltinOperator).items():
        if name.isupper() and f"`{name}`" not in listed and name not in ["CUSTOM", "PLACEHOLDER_FOR_GREATER_OP_CODES"]:
            model, last = small()
            model.add(name, [last])
            emit(f"lacking {name}", model, [])
    model, last = small()
    model.add("Mine", [last], {"custom": b"\x03"})
    emit("custom", model, [])
    for name in ["GATHER", "GATHER_ND", "SLICE"]:
        model = Model()
        model.add(name, [floats(3), model.input(ints(0))] + [ints(1)] * (name == "SLICE"))
        emit(f"indexed {name}", model, [])
    model = Model()
    model.add("GATHER", [model.input(floats(3)), ints(-1)])
    emit("negativeIndex", model, [])
    model = Model()
    model.add("SLICE", [model.input(floats(3), shapeSignature=[-1]), ints(1), ints(2)])
    emit("openSlice", model, [])
    for name, index, fields in [
        ("shortWeights", 1, {"shape": [2, 1, 1, 1]}),
        ("shapeClash", 0, {"shape": [1, 3, 2, 1]}),
    ]:
        model, _ = small()
        vars(model.graph.tensors[index]).update(fields)
        emit(name, model, [])


for group in [windows, mediapipe, images, arithmetic, logic, shapes, unusual]:
    group()
