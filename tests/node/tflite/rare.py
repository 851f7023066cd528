"""Composites, StableHLO and the other rare operators without state. ai-edge-litert gives the expected values."""

import itertools

import numpy as np
from flatbuffers import flexbuffers
from writer import Graph, OpResolverType, emit

from cases import floats, random

F32, I32, I64 = np.float32, np.int32, np.int64
BUILTIN = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


class Model(Graph):
    def add(self, kind, inputs, shape, options=None, dtype=F32, **fields):
        """An input is a tensor's index, a list of integers or an array."""
        place = lambda x: x if type(x) is int else self.ints(x) if type(x) is list else self.constant(np.asarray(x))
        return self.operator(kind, list(map(place, inputs)), self.tensor(dtype, shape), options, **fields)

    def combiner(self, kind, dtype=F32):
        """A graph of two scalars. Without a kind, it gives the second."""
        body = Model(self)
        operands = [body.input(np.zeros((), dtype)) for _ in range(2)]
        body.graph.outputs = [body.add(kind, operands, (), dtype=dtype) if kind else operands[1]]
        return body.index


def single(kind, operands, shape=(), options=None, dtype=None, varying=(0,), within=None, **fields):
    g = Model()
    inputs = [g.input(x) if i in varying else x for i, x in enumerate(operands)]
    g.add(kind, inputs, shape, options, dtype or operands[varying[0]].dtype, **fields)
    g.check(f"{kind} on {[np.shape(x) for x in operands]} with {fields}", BUILTIN, within=within)


def composite(name, arrays, shape, decompose, layers):
    """`layers` are the types of the workloads that it must become, apart from Transposes."""
    g = Model()
    inner = Model(g)
    decompose(inner, *map(inner.input, arrays))
    inputs = [g.constant(x) if x.ndim == 1 else g.input(x) for x in arrays]
    g.composite(name, inputs, g.tensor(F32, shape), inner)
    g.check(f"{name} on {shape}", BUILTIN, layers=layers)


def composites():
    """The decompositions have the operators and shapes that litert-torch 0.10 gives them."""

    def rms_norm(g, x, gain):
        mean = g.add("MEAN", [g.add("MUL", [x, x], (1, 5, 8), "Mul"), [2]], (1, 5), "Reducer")
        mean = g.add("RESHAPE", [g.add("ADD", [mean, F32(1e-6)], (1, 5), "Add"), [1, 5, 1]], (1, 5, 1))
        g.add("MUL", [g.add("MUL", [x, g.add("RSQRT", [mean], (1, 5, 1))], (1, 5, 8), "Mul"), gain], (1, 5, 8), "Mul")

    def layer_norm(g, x, gain, bias):
        widen = lambda row: g.add("RESHAPE", [row, [1, 5, 1]], (1, 5, 1))
        mean = g.add("MEAN", [x, [0, 2]], (5,), "Reducer")
        variance = g.add("MEAN", [g.add("SQUARED_DIFFERENCE", [x, widen(mean)], (1, 5, 8)), [0, 2]], (5,), "Reducer")
        factor = g.add("RSQRT", [g.add("ADD", [variance, F32(1e-5)], (5,), "Add")], (5,))
        shift = g.add("SUB", [F32(0), g.add("MUL", [factor, mean], (5,), "Mul")], (5,), "Sub")
        y = g.add("ADD", [g.add("MUL", [x, widen(factor)], (1, 5, 8), "Mul"), widen(shift)], (1, 5, 8), "Add")
        g.add("ADD", [bias, g.add("MUL", [gain, y], (1, 5, 8), "Mul")], (1, 5, 8), "Add")

    composite("odml.rms_norm", [floats(1, 5, 8), floats(8)], (1, 5, 8), rms_norm, ["LayerNormalization"])
    composite("odml.group_norm", [floats(1, 5, 8), floats(8), floats(8)], (1, 5, 8), layer_norm, ["LayerNormalization"])

    for batch in [1, 2]:

        def attention(g, query, key, value, mask):
            reshape = lambda x, *shape: g.add("RESHAPE", [x, list(shape)], shape)
            heads_first = lambda x, *shape: g.add("TRANSPOSE", [x, [0, 2, 1, 3]], (batch, *shape))
            repeat = lambda x: g.add("BROADCAST_TO", [reshape(heads_first(x, 2, 7, 8), batch, 2, 1, 7, 8), [batch, 2, 2, 7, 8]], (batch, 2, 2, 7, 8))
            query = heads_first(g.add("MUL", [query, F32(0.6)], (batch, 5, 4, 8), "Mul"), 4, 5, 8)
            key = g.add("MUL", [reshape(repeat(key), batch, 4, 7, 8), F32(0.6)], (batch, 4, 7, 8), "Mul")
            key = g.add("TRANSPOSE", [key, [0, 1, 3, 2]], (batch, 4, 8, 7))
            scores = g.add("BATCH_MATMUL", [reshape(query, 4 * batch, 5, 8), reshape(key, 4 * batch, 8, 7)], (4 * batch, 5, 7), "BatchMatMul")
            scores = g.add("ADD", [scores if batch == 1 else reshape(scores, batch, 4, 5, 7), mask], (batch, 4, 5, 7), "Add")
            shares = reshape(g.add("SOFTMAX", [scores], (batch, 4, 5, 7), "Softmax", beta=1), 4 * batch, 5, 7)
            y = g.add("BATCH_MATMUL", [shares, reshape(repeat(value), 4 * batch, 7, 8)], (4 * batch, 5, 8), "BatchMatMul")
            heads_first(reshape(y, batch, 4, 5, 8), 5, 4, 8)

        arrays = [floats(batch, 5, 4, 8), floats(batch, 7, 2, 8), floats(batch, 7, 2, 8), floats(1, 1, 5, 7)]
        composite("odml.scaled_dot_product_attention", arrays, (batch, 5, 4, 8), attention, ["ElementwiseBinary", "Attention"])

    def crosswise(g, x, y):
        flat = g.add("RESHAPE", [x, [3]], (3,))
        g.add("SOFTMAX", [g.add("RESHAPE", [g.add("SUB", [flat, y], (3, 3), "Sub"), [9]], (9,))], (9,), "Softmax", beta=1)

    composite("views that must stay", [floats(3, 1), floats(3, 1)], (9,), crosswise, None)

    g = Model()
    g.composite("itself", [g.input(floats(1))], g.tensor(F32, (1,)), g)
    g.refuse("a composite that calls itself", "limit-exceeded", "nested")


def cases():
    g = Model()
    branches = [Model(g) for _ in range(3)]
    for branch, kind in zip(branches, ["EXP", "NEG", "ABS"]):
        branch.add(kind, [branch.input(floats(4))], (4,))
    operands = [g.input(np.asarray(I32(0)), name="index"), g.input(floats(4), name="x")]
    g.add("STABLEHLO_CASE", operands, (4,), "StablehloCase", branchSubgraphIndices=[each.index for each in branches])
    g.check_runs("STABLEHLO_CASE", [{"index": np.asarray(I32(index)), "x": floats(4)} for index in range(-1, 4)])


def windows():
    for kind, x, first, window, strides, spacing, dilations, padding in [
        ("MAXIMUM", floats(1, 2, 4, 6, 6), -np.inf, [1, 1, 2, 2, 2], [1, 1, 2, 2, 2], [1] * 5, [1] * 5, [0] * 10),
        ("MAXIMUM", floats(2, 8, 7), 0.5, [1, 3, 3], [1, 2, 2], [1, 1, 1], [1, 2, 2], [0, 0, 1, 1, 2, 0]),
        ("ADD", floats(5, 3), 0, [5, 1], [1, 1], [1, 1], [1, 1], [4, 0, 0, 0]),
        ("ADD", floats(3, 3, 3, 3), 0.25, [2, 2, 2, 2], [1, 1, 1, 2], [1, 2, 1, 1], [1, 1, 1, 1], [0, 1, 0, 0, 1, 0, 0, 0]),
        ("MINIMUM", floats(4, 6), np.inf, [2, 2], [1, 2], [2, 1], [1, 1], [-1, 0, 0, 1]),
        ("MUL", random.integers(-3, 4, (4, 5), I32), 1, [2, 3], [2, 1], [1, 1], [1, 1], [0, 0, 1, 0]),
    ]:
        g = Model()
        options = dict(windowDimensions=window, windowStrides=strides, baseDilations=spacing, windowDilations=dilations, padding=padding)
        g.add("STABLEHLO_REDUCE_WINDOW", [g.input(x), x.dtype.type(first)], (), "StablehloReduceWindow", x.dtype, bodySubgraphIndex=g.combiner(kind, x.dtype), **options)
        g.check(f"STABLEHLO_REDUCE_WINDOW by {kind} of {window}", BUILTIN)
    for function, x, first in [(1, floats(5, 6), 0), (2, floats(5, 6), 1), (3, floats(5, 6), 9), (4, floats(5, 6), -9), (5, floats(5, 6) > -1, True), (6, floats(5, 6) > 1, False)]:
        single("REDUCE_WINDOW", [x, x.dtype.type(first), I64([2, 2]), I64([1, 2]), I64([2, 1])], (), "ReduceWindow", reduceFunction=function)
    single("DILATE", [floats(2, 3, 2), [2, 1, 3], F32(7)])
    for low, high, between in [([1, 0], [2, 1], [0, 0]), ([-1, 2], [0, -2], [2, 1])]:
        single("STABLEHLO_PAD", [floats(3, 4), F32(7)], (), "StablehloPad", edgePaddingLow=low, edgePaddingHigh=high, interiorPadding=between)


def boxes():
    x = floats(4, 5, 3)
    for corners, list_axis, indexed, dropped, window_axes, sizes, outer in [
        (I32([[0], [3], [9]]), 1, [0], [0], [1, 2], [1, 5, 3], (3, 5, 3)),
        (I64([[[1, 0], [2, 3]], [[0, 2], [1, 1]]]), 2, [1, 0], [0], [2, 3], [1, 2, 2], (2, 2, 2, 2)),
        (I32([[0, 2, 1], [1, 1, 3]]), 0, [2, 0], [0, 2], [0], [1, 5, 1], (5, 3)),
        (I32([[3], [1]]), 1, [1], [], [0, 2, 3], [4, 2, 3], (4, 2, 2, 3)),
    ]:
        options = dict(offsetDims=window_axes, collapsedSliceDims=dropped, startIndexMap=indexed, indexVectorDim=list_axis, sliceSizes=sizes)
        single("STABLEHLO_GATHER", [x, corners], outer, "StablehloGather", varying=(0, 1), **options)
        for kind in [None, "STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"][: 5 if list_axis == 0 else 2]:
            g = Model()
            options = dict(updateWindowDims=window_axes, insertedWindowDims=dropped, scatterDimsToOperandDims=indexed, indexVectorDim=list_axis)
            g.add("STABLEHLO_SCATTER", [g.input(x), g.input(corners), g.input(floats(*outer))], x.shape, "StablehloScatter", updateComputationSubgraphIndex=g.combiner(kind), **options)
            g.check(f"STABLEHLO_SCATTER by {kind} of {sizes}", BUILTIN)


def elementwise():
    for kind in ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"]:
        single(f"STABLEHLO_{kind}", [floats(2, 3), floats(2, 3)], (2, 3))
    for kind in ["AND", "SHIFT_LEFT"]:
        single(f"STABLEHLO_{kind}", [I32([13, -7, 1]), I32([6, 3, 31])], (3,))


def tensorflow():
    for padding, strides, dilations, size in [(0, (2, 2, 1), (1, 1, 1), (4, 5, 3)), (1, (1, 2, 3), (2, 1, 1), (4, 7, 9)), (0, (1, 1, 2), (1, 2, 1), (2, 3, 6))]:
        options = dict(zip(["strideD", "strideH", "strideW", "dilationDFactor", "dilationHFactor", "dilationWFactor"], strides + dilations))
        operands = [[1, *size, 2], floats(2, 3, 3, 2, 4), floats(1, 2, 3, 3, 4), floats(2)]
        single("CONV_3D_TRANSPOSE", operands, (), "Conv3D", varying=(2,), padding=padding, fusedActivationFunction=padding, **options)
    for x in [F32([[-2, -1, 0.2], [0.5, np.nan, 9]]), I32([-1, 0, 1])]:
        single("BUCKETIZE", [x], (), "Bucketize", I32, boundaries=[-1, 0, 0.5])
    for low, high, bits in [(-1, 2, 8), (0.3, 1, 4), (-0.9, 0.8, 2)]:
        single("FAKE_QUANT", [floats(40)], (), "FakeQuant", min=low, max=high, numBits=bits)
    single("MATRIX_DIAG", [floats(2, 3)])
    single("MATRIX_SET_DIAG", [floats(2, 3, 3), floats(2, 3)], varying=(0, 1))
    for shape in [(3, 5), (5, 3)]:
        single("MATRIX_SET_DIAG", [floats(*shape), floats(3)])
    single("SPARSE_TO_DENSE", [I32([[0, 1], [1, 2]]), [2, 3], floats(2), F32(7)], (), "SparseToDense", varying=(2, 0))
    single("SPARSE_TO_DENSE", [I32([3, 1]), [5], F32(2), F32(-1)], (), "SparseToDense", F32)
    for kind, x in itertools.product(["MAX", "MIN", "PROD"], [floats(4, 2), random.integers(-5, 5, (4, 2), I32)]):
        single(f"UNSORTED_SEGMENT_{kind}", [x, I32([2, 0, -1, 2]), I32(4)], varying=(0, 1))


def custom():
    for size, stride, is_squared, samples in [(48, 16, True, 130), (32, 40, False, 112)]:
        options = flexbuffers.Dumps(dict(window_size=size, stride=stride, magnitude_squared=is_squared))
        single("AudioSpectrogram", [floats(samples, 2)], custom=options)
    for bands, lowest, highest in [(20, 20, 4000), (40, 125, 7600)]:
        options = flexbuffers.Dumps(dict(dct_coefficient_count=13, filterbank_channel_count=bands, lower_frequency_limit=lowest, upper_frequency_limit=highest))
        single("Mfcc", [floats(1, 2, 257) ** 2, I32(16000)], custom=options, within=1e-4)
    for size in [4, 256]:
        options = flexbuffers.Dumps(dict(hadamard_size=size, random_binary_vector=[1]))
        single("aeq.hadamard_rotation", [floats(1, 2, 2 * size)], (1, 2, 2 * size), custom=options)
    g = Model()
    g.add("Mfcc", [g.input(floats(1, 2, 9)), I32(16000)], (), custom=b"\x09\x24\x01")
    g.refuse("damaged custom options", "invalid-model", "damaged")


def noise():
    """No two runtimes give the same numbers, so the test looks at how they are spread."""
    for kind in ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"]:
        g = Model()
        operands = [np.log(F32([[0.1, 0.2, 0.7]])), I32(20000)] if kind == "MULTINOMIAL" else [[20000]]
        g.add(kind, operands, (), "Random", I32 if kind == "MULTINOMIAL" else F32, seed=5, seed2=8)
        emit(kind, g, [])


for group in [composites, cases, windows, boxes, elementwise, tensorflow, custom, noise]:
    group()
