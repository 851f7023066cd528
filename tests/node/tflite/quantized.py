"""Quantized and sparse TFLite operators. ai-edge-litert gives the expected values."""

import itertools

import numpy as np
from writer import Graph, OpResolverType, schema, table

random = np.random.default_rng(5)
RELU6 = 3
VALID = 1


def integers(dtype, *shape, extreme=False):
    limits = np.iinfo(dtype)
    if extreme:
        return np.full(shape, limits.max if extreme > 0 else limits.min, dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def steps(dtype, span, offset=0):
    """A scale and zero point that cover about this span."""
    if dtype == np.int16:
        return span / 65535, 0
    return span / 255, offset + (128 if dtype == np.uint8 else 0)


def product(kind, dtype, input_shape, weight_shape, axis, options, x_end=0, w_end=0, activation=0, **fields):
    g = Graph()
    outputs = weight_shape[axis]
    depth = np.prod(weight_shape) // outputs
    # At one extreme, the zero point is at the other.
    x_scale, x_zero = steps(dtype, 4, {0: -9, 1: -128, -1: 127}[x_end])
    x = g.input(integers(dtype, *input_shape, extreme=x_end), x_scale, x_zero)
    if dtype == np.uint8:
        w_scale = np.float32(0.01)
        w = g.constant(integers(dtype, *weight_shape, extreme=w_end), w_scale, {0: 140, 1: 0, -1: 255}[w_end])
    else:
        w_scale = random.uniform(0.005, 0.015, outputs).astype(np.float32)
        w = g.constant(np.maximum(integers(np.int8, *weight_shape, extreme=w_end), -127), w_scale, 0, axis)
    bias = random.integers(-5000, 5000, outputs).astype(np.int64 if dtype == np.int16 else np.int32)
    operands = [x, w, g.constant(bias, np.float32(x_scale) * w_scale)]
    if kind == "TRANSPOSE_CONV":
        operands = [g.ints([1, 2 * input_shape[1], 2 * input_shape[2], outputs]), w, x, operands[2]]
    y = g.tensor(dtype, (), *steps(dtype, 25 * depth if x_end else 5 * depth**0.5, 5))
    g.operator(kind, operands, y, options, fusedActivationFunction=activation, **fields)
    g.check(f"{kind} {np.dtype(dtype)} {weight_shape} extremes {x_end} {w_end}", exact=dtype != np.int16, product=kind)


def products():
    ends = [(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]
    for dtype, (x_end, w_end) in [*itertools.product([np.int8, np.uint8], ends), (np.int16, (0, 0))]:
        common = dict(x_end=x_end, w_end=w_end)
        one, two = dict(strideW=1, strideH=1, **common), dict(strideW=2, strideH=2, **common)
        product("CONV_2D", dtype, (1, 7, 9, 3), (10, 3, 3, 3), 0, "Conv2D", activation=RELU6, **two)
        product("CONV_2D", dtype, (2, 4, 5, 64), (16, 3, 3, 64), 0, "Conv2D", **one)
        product("CONV_2D", dtype, (1, 5, 5, 37), (21, 1, 1, 37), 0, "Conv2D", padding=VALID, **one)
        product("DEPTHWISE_CONV_2D", dtype, (1, 8, 9, 12), (1, 3, 3, 12), 3, "DepthwiseConv2D", depthMultiplier=1, **one)
        product("DEPTHWISE_CONV_2D", dtype, (1, 9, 9, 3), (1, 5, 5, 6), 3, "DepthwiseConv2D", depthMultiplier=2, **two)
        product("FULLY_CONNECTED", dtype, (3, 1031), (9, 1031), 0, "FullyConnected", **common)
        product("TRANSPOSE_CONV", dtype, (1, 3, 4, 8), (5, 3, 3, 8), 0, "TransposeConv", **two)


def other_operators():
    for dtype in [np.int8, np.uint8, np.int16]:
        same = steps(dtype, 16, -20) if dtype != np.int16 else (2**-12, 0)
        other = steps(dtype, 11, 7)
        unit = (2**-15, 0) if dtype == np.int16 else (1 / 256, int(np.iinfo(dtype).min))
        signed_unit = (2**-15, 0) if dtype == np.int16 else (1 / 128, steps(dtype, 1)[1])

        def check(kind, result, more=lambda g: [], options=None, tolerance=1, **fields):
            g = Graph()
            x = g.input(integers(dtype, 1, 8, 8, 12), *same)
            g.operator(kind, [x, *more(g)], g.tensor(dtype, (), *result), options, **fields)
            g.check(f"{kind} {np.dtype(dtype)} {fields}", exact=dtype != np.int16, steps=tolerance)

        # In 16 bits, ai-edge-litert interpolates these functions from a coarse table.
        coarse = 16 if dtype == np.int16 else 1
        second = lambda g: [g.input(integers(dtype, 1, 8, 1, 12), *other)]
        for kind in ["Add", "Sub", "Mul"]:
            check(kind.upper(), steps(dtype, 23, 3), second, kind)
        check("LOGISTIC", unit, tolerance=coarse)
        check("TANH", signed_unit, tolerance=coarse)
        check("SOFTMAX", unit, options="Softmax", tolerance=coarse, beta=1.0)
        check("LEAKY_RELU", other, options="LeakyRelu", alpha=0.2)
        check("RELU6", other)
        check("QUANTIZE", other)
        check("MEAN", other, lambda g: [g.ints([1, 2])], "Reducer")
        for kind, size in itertools.product(["AVERAGE_POOL_2D", "MAX_POOL_2D"], [2, 3, 5]):
            check(kind, same, options="Pool2D", strideW=1, strideH=2, filterWidth=size, filterHeight=size)
        check("PAD", same, lambda g: [g.ints([[0, 0], [1, 2], [0, 1], [0, 4]])], tolerance=0)
        check("TRANSPOSE", same, lambda g: [g.ints([0, 3, 1, 2])], tolerance=0)
        check("RESHAPE", same, lambda g: [g.ints([64, 12])], tolerance=0)
        check("RESIZE_NEAREST_NEIGHBOR", same, lambda g: [g.ints([16, 16])], "ResizeNearestNeighbor", tolerance=0)
        check("RESIZE_BILINEAR", same, lambda g: [g.ints([16, 16])], "ResizeBilinear", halfPixelCenters=True)
        part = lambda g: [g.input(integers(dtype, 1, 8, 8, 3), *(other if dtype == np.uint8 else same))]
        check("CONCATENATION", same, part, "Concatenation", axis=3)
        if dtype != np.int16:
            check("HARD_SWISH", other)
        if dtype == np.int8:
            check("BATCH_MATMUL", steps(dtype, 400), lambda g: [g.input(integers(dtype, 1, 8, 12, 5), *other)], "BatchMatMul")


def chain():
    """Exact in every runtime, since each scale is a power of two and no step is split."""
    g = Graph()
    same = (1 / 8, -3)
    x = g.input(random.integers(-16, 16, (1, 6, 6, 4)).astype(np.float32) / 8, name="x")
    q = g.operator("QUANTIZE", [x], g.tensor(np.int8, (), *same, name="q"))
    q = g.operator("PAD", [q, g.ints([[0, 0], [1, 1], [1, 1], [0, 0]])], g.tensor(np.int8, (), *same))
    w = g.constant(random.integers(-1, 2, (8, 3, 3, 4)).astype(np.int8), 1.0)
    operands = [q, w, g.constant(np.arange(8, dtype=np.int32), 1 / 8)]
    q = g.operator("CONV_2D", operands, g.tensor(np.int8, (), *same), "Conv2D", padding=VALID, strideW=1, strideH=1)
    halves = g.operator("SPLIT", [g.ints(3), q], [g.tensor(np.int8, (), *same) for _ in range(2)], "Split", numSplits=2)
    q = g.operator("CONCATENATION", halves[::-1], g.tensor(np.int8, (), *same, name="y"), "Concatenation", axis=3)
    g.check("a chain of operators", exact=True, steps=0)


def dynamic_range():
    for kind, options, input_shape, weight_shape, fields in [
        ("FULLY_CONNECTED", "FullyConnected", (5, 70), (9, 70), dict(asymmetricQuantizeInputs=True)),
        ("CONV_2D", "Conv2D", (2, 5, 5, 8), (6, 3, 3, 8), dict(strideW=1, strideH=1)),
    ]:
        g = Graph()
        x = random.standard_normal(input_shape).astype(np.float32)
        x[0] = 0
        scales = random.uniform(0.005, 0.015, weight_shape[0])
        w = g.constant(np.maximum(integers(np.int8, *weight_shape), -127), scales)
        bias = g.constant(random.standard_normal(weight_shape[0]).astype(np.float32))
        g.operator(kind, [g.input(x), w, bias], g.tensor(np.float32), options, **fields)
        g.check(f"dynamic-range {kind}", OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, exact=True, product=kind)

    g = Graph()
    rows = g.constant(integers(np.int8, 50, 8), random.uniform(0.005, 0.015, 50))
    g.operator("EMBEDDING_LOOKUP", [g.input(np.array([3, 49, 0], np.int32)), rows], g.tensor(np.float32))
    g.check("an embedding with a scale for each row", exact=True)


def misstated_parameters():
    """Where LiteRT takes no notice of what a tensor says about itself."""
    one = dict(strideW=1, strideH=1)
    for kind, options, shape, axis, fields in [
        ("CONV_2D", "Conv2D", (4, 3, 3, 8), 0, one),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", (1, 3, 3, 8), 3, dict(depthMultiplier=1, **one)),
        ("TRANSPOSE_CONV", "TransposeConv", (4, 3, 3, 8), 0, one),
        ("FULLY_CONNECTED", "FullyConnected", (4, 8), 0, {}),
    ]:
        outputs = shape[axis]
        for stated, zero in [((0.004,), 0), ((np.full(outputs, 0.002), 7), 0), ((0.0,), 0), ((), 0), ((0.001,), 0 if kind == "CONV_2D" else 3)]:
            g = Graph()
            x = g.input(integers(np.int8, 1, 3, 3, 8), 0.1)
            w = g.constant(np.maximum(integers(np.int8, *shape), -127), random.uniform(0.005, 0.015, outputs), zero, axis)
            operands = [x, w, g.constant(random.integers(-20000, 20000, outputs, np.int32), *stated)]
            if kind == "TRANSPOSE_CONV":
                operands = [g.ints([1, 3, 3, 4]), w, x, operands[2]]
            g.operator(kind, operands, g.tensor(np.int8, (), 0.8), options, **fields)
            g.check(f"{kind} with a bias in steps of {stated}, and weights from {zero}")

    for kind, options, input_shape, shape, fields in [("FULLY_CONNECTED", "FullyConnected", (3, 8), (4, 8), {}), ("CONV_2D", "Conv2D", (1, 2, 2, 8), (4, 1, 1, 8), one)]:
        for dtype, zero in [(np.uint8, 0), (np.uint8, 128), (np.int8, 5)] if kind == "CONV_2D" else [(np.uint8, 0)]:
            g = Graph()
            # These round to 8 bits without loss, with or without a zero point.
            x = np.float32(random.choice([0, 1], input_shape))
            x[..., 0] = 1
            operands = [g.input(x), g.constant(np.maximum(integers(np.int8, *shape), -127).view(dtype), 0.01, zero), g.constant(np.ones(4, np.float32))]
            g.operator(kind, operands, g.tensor(np.float32), options, **fields)
            g.check(f"{kind} of floats by {np.dtype(dtype)} from {zero}", OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    g = Graph()
    g.operator("EMBEDDING_LOOKUP", [g.input(np.int32([3, 0])), g.constant(integers(np.uint8, 5, 8), 0.01)], g.tensor(np.float32))
    g.check("an embedding of signed bytes that are typed uint8")

    window = dict(filterWidth=2, filterHeight=2, **one)
    for dtype in [np.int8, np.uint8]:
        second = lambda g: [g.input(integers(dtype, 1, 4, 4, 4), 0.3, 1)]
        for kind, more, options, fields in [
            ("RESHAPE", lambda g: [g.ints([64])], None, {}),
            ("TRANSPOSE", lambda g: [g.ints([0, 3, 1, 2])], None, {}),
            ("GATHER", lambda g: [g.ints([0])], "Gather", {}),
            ("PAD", lambda g: [g.ints([[0, 1]] * 4)], None, {}),
            ("MAX_POOL_2D", lambda g: [], "Pool2D", window),
            ("AVERAGE_POOL_2D", lambda g: [], "Pool2D", window),
            ("RESIZE_BILINEAR", lambda g: [g.ints([8, 8])], "ResizeBilinear", {}),
            ("RESIZE_NEAREST_NEIGHBOR", lambda g: [g.ints([8, 8])], "ResizeNearestNeighbor", {}),
            ("DEPTH_TO_SPACE", lambda g: [], "DepthToSpace", dict(blockSize=2)),
            ("MAXIMUM", second, None, {}),
            ("SUM", lambda g: [g.ints([1])], "Reducer", {}),
        ]:
            g = Graph()
            x = g.input(integers(dtype, 1, 4, 4, 4), 0.1, 9)
            g.operator(kind, [x, *more(g)], g.tensor(dtype, (), 0.2, 30), options, **fields)
            g.check(f"{kind} of {np.dtype(dtype)} to another scale")


def sparse_model(dense, block, index_type, damage=lambda segments, indices: None):
    """Blocks of 1 by `block`, in compressed rows."""
    blocks = dense.reshape(len(dense), -1, block)
    kept = blocks.any(axis=2)
    segments, indices = np.append(0, kept.sum(axis=1).cumsum()), kept.nonzero()[1]
    damage(segments, indices)
    kind = getattr(schema.SparseIndexVector, index_type)
    compressed = table("DimensionMetadata", format=1, arraySegmentsType=kind, arrayIndicesType=kind)
    compressed.arraySegments = table(index_type, values=segments.tolist())
    compressed.arrayIndices = table(index_type, values=indices.tolist())
    levels = [table("DimensionMetadata", denseSize=len(dense)), compressed]
    levels += [table("DimensionMetadata", denseSize=block)] * (block > 1)
    order = list(range(len(levels)))
    sparsity = table("SparsityParameters", traversalOrder=order, blockMap=[1] * (block > 1), dimMetadata=levels)
    g = Graph()
    stored = g.constant(blocks[kept], shape=dense.shape, sparsity=sparsity, name="pruned")
    w = g.operator("DENSIFY", [stored], g.tensor(np.float32, dense.shape))
    x = g.input(random.standard_normal((3, dense.shape[1])).astype(np.float32))
    g.operator("FULLY_CONNECTED", [x, w, -1], g.tensor(np.float32), "FullyConnected")
    return g


def sparse():
    dense = (random.standard_normal((6, 16)) * (random.random((6, 16)) < 0.2)).astype(np.float32)
    for block, index_type in [(1, "Int32Vector"), (4, "Uint16Vector"), (2, "Uint8Vector")]:
        sparse_model(dense, block, index_type).check(f"sparse blocks of {block}")
    for index in [16, -1]:
        damaged = sparse_model(dense, 1, "Int32Vector", lambda segments, indices: indices.put(2, index))
        damaged.refuse(f"the sparse index {index}", "'pruned'", "out of bounds")
    damaged = sparse_model(dense, 1, "Int32Vector", lambda segments, indices: segments.put(6, 99))
    damaged.refuse("a segment past the indices", "'pruned'", "segments")


def bad_parameters():
    faults = [(scale, 0, "scale") for scale in [0, -1, np.inf, np.nan]] + [(1, 128, "zero point"), ([1, 1, 1], 0, "3 scales")]
    for (scale, zero, word), place in itertools.product(faults, ["x", "w", "y"]):
        g = Graph()
        of = lambda name: dict(name=name, **(dict(scale=scale, zero=zero) if name == place else dict(scale=1)))
        operands = [g.input(integers(np.int8, 1, 4), **of("x")), g.constant(integers(np.int8, 2, 4), **of("w")), -1]
        g.operator("FULLY_CONNECTED", operands, g.tensor(np.int8, (1, 2), **of("y")), "FullyConnected")
        g.refuse(f"{place} with scale {scale} and zero point {zero}", f"tensor '{place}'", word)

    g = Graph()
    g.operator("RESHAPE", [g.input(integers(np.uint8, 2, 3), 0), g.ints([6])], g.tensor(np.uint8, (), 0))
    g.check("a scale of zero that nothing uses", steps=0)


for group in [products, other_operators, chain, dynamic_range, misstated_parameters, sparse, bad_parameters]:
    group()
