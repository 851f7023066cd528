"""Random float and integer TFLite graphs for the seeds FIRST COUNT. ai-edge-litert gives the expected values."""

import numpy as np
from writer import Graph, OpResolverType, emit

from drafts import Draft, Kind, Tensor, seeds

MOVES, SUMS, SMOOTH, JUMPS = Kind


def ints(values):
    return np.array(values, np.int32)


def op(kind, name, *operands, types=None, options=None, **fields):
    """The results have the type of the first tensor, unless `types` lists theirs."""
    first = next(x for x in operands if isinstance(x, Tensor))
    return kind, (name, types or [first.value.dtype], options, fields, [isinstance(x, Tensor) for x in operands]), operands


def evaluate(operator, arrays):
    name, types, options, fields, are_inputs = operator
    g = Graph()
    operands = [g.input(x) if is_input else g.constant(x) for x, is_input in zip(arrays, are_inputs)]
    g.operator(name, operands, [g.tensor(dtype) for dtype in types], options, **fields)
    return [np.asarray(x) for x in g.run(OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES).values()]


def number(d, low=1):
    return d.pick(low, dtype=d.choose(np.float32, np.float32, np.int32))


def activation(d):
    return {"fusedActivationFunction": d.choose(0, 0, 1, 2, 3)}


def function(d):
    x = d.pick()
    return d.choose(
        op(SMOOTH, d.choose(*"LOGISTIC TANH ELU HARD_SWISH EXP LOG SQRT RSQRT SIN COS SQUARE LOG_SOFTMAX".split()), x),
        op(MOVES, d.choose("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "ABS", "NEG"), x),
        op(SMOOTH, "LEAKY_RELU", x, options="LeakyRelu", alpha=d.choose(0.1, -1.0, 2.0)),
        op(SMOOTH, "GELU", x, options="Gelu", approximate=d.flag()),
        op(SMOOTH, "SOFTMAX", x, options="Softmax", beta=d.choose(1.0, 0.3)),
        op(SMOOTH, "L2_NORMALIZATION", x, options="L2Norm"),
        op(SMOOTH, "ATAN2", x, d.new(x.shape)),
        op(SMOOTH, "LOCAL_RESPONSE_NORMALIZATION", d.without_outliers(x), options="LocalResponseNormalization", radius=d.between(0, 2), bias=1.0, alpha=0.1, beta=0.75),
    )


def step(d):
    x = d.pick(exact=True, dtype=d.choose(np.float32, np.float32, np.int32))
    divisor = np.asarray(d.choose(2, -3, 7), x.value.dtype)
    return d.choose(
        op(JUMPS, d.choose("FLOOR", "CEIL", "ROUND", "SIGN"), x),
        op(JUMPS, "CAST", x, types=[d.choose(np.int32, np.float32, bool)]),
        op(JUMPS, d.choose("EQUAL", "NOT_EQUAL", "LESS", "GREATER", "LESS_EQUAL", "GREATER_EQUAL"), x, d.beside(x), types=[bool]),
        op(JUMPS, d.choose("FLOOR_DIV", "FLOOR_MOD"), x, divisor),
        *(op(JUMPS, f"ARG_{end.upper()}", x, ints(d.axis(x)), types=[np.int32], options=f"Arg{end}", outputType=2) for end in ["Max", "Min"]),
        op(JUMPS, "TOPK_V2", x, ints(d.between(1, x.shape[-1])), types=[x.value.dtype, np.int32]),
    )


def arithmetic(d):
    x = number(d)
    operands = [x, d.beside(x)][:: d.choose(1, -1)]
    name = d.choose("Add", "Sub", "Mul", *["Div"] * (x.value.dtype == np.float32))
    condition = d.pick(dtype=bool)
    return d.choose(
        *[op(SUMS, name.upper(), *operands, options=name, **activation(d))] * 3,
        op(SUMS, d.choose("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "PRELU"), *operands),
        op(MOVES, "SELECT_V2", condition, d.new(condition.shape), d.weights(2, *[1] * condition.rank), types=[np.float32]),
    )


def reduction(d):
    x = number(d)
    axes = ints([d.axis(x) for _ in range(d.between(0, 2))])
    name = d.choose("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD")
    return d.choose(
        *[op(SUMS, name, x, axes, options="Reducer", keepDims=d.flag())] * 3,
        op(SUMS, "CUMSUM", x, ints(d.axis(x)), options="Cumsum", exclusive=d.flag(), reverse=d.flag()),
    )


def product(d):
    x, columns = d.pick(2), d.between(1, 9)
    if d.flag():
        operands = [x, d.weights(columns, x.shape[-1]), d.weights(columns)]
        return op(SUMS, "FULLY_CONNECTED", *operands, options="FullyConnected", keepNumDims=d.flag(), **activation(d))
    first, second = d.flag(), d.flag()
    other = d.new([*d.choose([], x.shape[:-2]), *[x.shape[-1 - first], columns][:: 1 - 2 * second]])
    return op(SUMS, "BATCH_MATMUL", x, other, options="BatchMatMul", adjX=first, adjY=second)


def image(d):
    x = d.pick(4)
    (batch, *sizes, channels), kernel, each = x.shape, d.each(2, 1, 3), d.between(1, 3)
    is_valid = d.flag() and min(sizes) >= 5
    window = {"padding": int(is_valid), "strideH": d.between(1, 3), "strideW": d.between(1, 2), **activation(d)}
    dilated = window | {"dilationHFactor": d.between(1, 2), "dilationWFactor": d.between(1, 2)}
    pool = window | {"filterHeight": kernel[0], "filterWidth": kernel[1]}
    strides = [window["strideH"], window["strideW"]]
    spread = [(size - 1) * stride + (width if is_valid else 1) + d.between(0, stride - 1) for size, stride, width in zip(sizes, strides, kernel)]
    corners, half = d.choose((0, 0), (1, 0), (0, 1))
    resize = {"alignCorners": corners, "halfPixelCenters": half}
    weights, bias = d.weights(each, *kernel, channels), d.weights(each)
    return d.choose(
        op(SUMS, "CONV_2D", x, weights, bias, options="Conv2D", **dilated),
        op(SUMS, "DEPTHWISE_CONV_2D", x, d.weights(1, *kernel, each * channels), d.weights(each * channels), options="DepthwiseConv2D", depthMultiplier=each, **dilated),
        op(SUMS, "TRANSPOSE_CONV", ints([batch, *spread, each]), weights, x, bias, options="TransposeConv", **window),
        op(SUMS, d.choose("AVERAGE_POOL_2D", "MAX_POOL_2D"), x, options="Pool2D", **pool),
        op(SMOOTH, "L2_POOL_2D", x, options="Pool2D", **pool),
        op(SMOOTH, "RESIZE_BILINEAR", x, ints(d.each(2, 1, 12)), options="ResizeBilinear", **resize),
        op(MOVES, "RESIZE_NEAREST_NEIGHBOR", x, ints(d.each(2, 1, 12)), options="ResizeNearestNeighbor", **resize),
    )


def move(d):
    x = number(d)
    axis = d.between(0, x.rank - 1)
    margins = ints([[d.between(0, min(size - 1, 2)) for _ in range(2)] for size in x.shape])
    starts = [d.between(0, size - 1) for size in x.shape]
    bounds = [ints([d.between(-size - 1, size + 1) for size in x.shape]) for _ in range(2)]
    masks = {"beginMask": d.between(0, 2**x.rank - 1), "endMask": d.between(0, 2**x.rank - 1)}
    return d.choose(
        op(MOVES, "TRANSPOSE", x, ints(d.random.permutation(x.rank))),
        op(MOVES, "RESHAPE", x, ints(d.choose([-1], [x.shape[0], -1], [1, -1, 1, x.shape[-1]]))),
        op(MOVES, "PAD", x, margins),
        op(MOVES, "MIRROR_PAD", x, margins, options="MirrorPad", mode=d.flag()),
        op(MOVES, "SLICE", x, ints(starts), ints([d.choose(-1, 1) for _ in starts])),
        op(MOVES, "STRIDED_SLICE", x, *bounds, ints([d.choose(1, 1, 2, -1) for _ in starts]), options="StridedSlice", **masks),
        op(MOVES, "GATHER", x, ints(d.each(3, 0, x.shape[axis] - 1)), options="Gather", axis=axis),
        op(MOVES, "CONCATENATION", x, d.new(x.shape, x.value.dtype), options="Concatenation", axis=d.axis(x)),
        op(MOVES, "PACK", x, x, options="Pack", valuesCount=2, axis=d.axis(x)),
        op(MOVES, "TILE", x, ints(d.each(x.rank, 1, 2))),
        op(MOVES, "REVERSE_V2", x, ints([axis])),
    )


def model_of(d):
    g = Graph()
    indices = {x: g.input(x.value, name=x.name) for x in d.inputs}
    for (name, _, options, fields, _), operands, results in d.nodes:
        indices |= {x: g.tensor(x.value.dtype, x.shape, name=x.name) for x in results}
        inputs = [indices[x] if isinstance(x, Tensor) else g.constant(x) for x in operands]
        g.operator(name, inputs, [indices[x] for x in results], options, **fields)
    g.graph.outputs = [indices[x] for x in d.outputs]
    return g


for seed in seeds():
    draft = Draft(seed, evaluate)
    draft.grow([function, step, arithmetic, reduction, product, image, image, move])
    emit(f"TFLite seed {seed}", model_of(draft), draft.runs(), **draft.details())
