"""Random ONNX graphs for the seeds FIRST COUNT. onnxruntime gives the expected values."""

import numpy as np
from cases import emit
from drafts import Draft, Kind, Tensor, seeds
from onnx import helper, numpy_helper
from reference import results_of

MOVES, SUMS, SMOOTH, JUMPS = Kind


def ints(values):
    return np.array(values, np.int64)


def op(kind, name, *operands, outputs=1, **attributes):
    return kind, (name, outputs, attributes), operands


def make_model(nodes, inputs, outputs, constants=()):
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "g", inputs, results, constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 22)])


def port(name, array, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape or array.shape)


def evaluate(operator, arrays):
    kind, count, attributes = operator
    feed = {f"x{i}": x for i, x in enumerate(arrays) if x is not None}
    outputs = [f"y{i}" for i in range(count)]
    node = helper.make_node(kind, [f"x{i}" * (x is not None) for i, x in enumerate(arrays)], outputs, **attributes)
    return list(results_of(make_model([node], [port(*each) for each in feed.items()], outputs), feed).values())


def number(d, low=1):
    return d.pick(low, dtype=d.choose(np.float32, np.float32, np.float32, np.int32, np.int64))


def function(d):
    settings = {
        "Elu": {"alpha": 0.7},
        "Celu": {"alpha": 2.0},
        "LeakyRelu": {"alpha": d.choose(0.1, -1.0, 2.0)},
        "HardSigmoid": {"alpha": 0.3, "beta": 0.4},
        "Gelu": {"approximate": d.choose("none", "tanh")},
    }
    name = d.choose(*settings, *"Sigmoid Tanh Softplus Softsign Selu Mish HardSwish Erf Exp Log Sqrt Reciprocal Sin Cos Atan Asinh".split())
    return op(SMOOTH, name, d.pick(0), **settings.get(name, {}))


def step(d):
    x = d.pick(0, exact=True)
    return d.choose(
        op(JUMPS, d.choose("Floor", "Ceil", "Round", "Sign"), x),
        op(JUMPS, "ThresholdedRelu", x, alpha=d.choose(0.0, 1.0)),
        op(JUMPS, "Cast", x, to=d.choose(6, 7, 9)),
        op(JUMPS, d.choose("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"), x, d.beside(x)),
        op(JUMPS, "Mod", x, d.beside(x), fmod=1),
    )


def arithmetic(d):
    x = number(d, 0)
    name = d.choose("Add", "Add", "Sub", "Mul", "Mul", "Div", "Max", "Min", "PRelu", "Sum", "Mean")
    operands = [x, d.beside(x)]
    if name == "Div" and x.value.dtype != np.float32:
        return op(JUMPS, d.choose("Div", "Mod"), x, x.value.dtype.type([d.choose(2, -3, 7)]))
    return op(SUMS, name, *operands[:: d.choose(1, -1)])


def bounded(d):
    x = number(d, 0)
    bound = lambda value: d.choose(None, np.asarray(value, x.value.dtype))
    return d.choose(
        op(MOVES, d.choose("Relu", "Abs", "Neg"), x),
        op(MOVES, "Clip", x, bound(d.choose(-1, 0, 3)), bound(2)),
        op(SMOOTH, "Pow", d.pick(0), np.asarray(d.choose(2, 3, 0.5, -1, 0), np.float32)),
        op(JUMPS, "Cast", d.pick(dtype=d.choose(bool, np.int32, np.int64)), to=1),
    )


def logic(d):
    condition = d.pick(dtype=bool)
    x = d.new(condition.shape)
    return d.choose(
        op(MOVES, "Where", condition, x, d.beside(x)),
        op(JUMPS, d.choose("And", "Or", "Xor"), condition, d.beside(condition)),
        op(JUMPS, "NonZero", condition),
        op(MOVES, "Compress", x, condition.value.reshape(-1)),
    )


def reduction(d):
    x = number(d)
    axes = d.choose(None, ints([d.axis(x)]), ints(d.random.permutation(x.rank)[:2]))
    name = d.choose("Sum", "Mean", "Max", "Min", "Prod", "L1", "SumSquare", *["L2", "LogSum", "LogSumExp"] * (x.value.dtype == np.float32))
    return op(SMOOTH if name[:2] in ("L2", "Lo") else SUMS, f"Reduce{name}", x, axes, keepdims=d.flag(), noop_with_empty_axes=d.choose(0, 0, 1))


def ranking(d):
    x = d.pick(exact=True)
    axis = d.axis(x)
    return d.choose(
        op(JUMPS, d.choose("ArgMax", "ArgMin"), x, axis=axis, keepdims=d.flag(), select_last_index=d.flag()),
        op(JUMPS, "TopK", x, ints([d.between(1, x.shape[axis])]), outputs=2, axis=axis, largest=d.flag()),
        op(JUMPS, "Hardmax", x, axis=axis),
        op(JUMPS, "Unique", x, outputs=4, sorted=d.flag()),
        op(SUMS, "CumSum", x, ints(axis), exclusive=d.flag(), reverse=d.flag()),
    )


def normalization(d):
    x = d.pick(2)
    axis, channels = d.axis(x), x.shape[1]
    pair = [d.weights(channels), d.weights(channels)]
    return d.choose(
        op(SMOOTH, d.choose("Softmax", "LogSoftmax"), x, axis=axis),
        op(SMOOTH, "LayerNormalization", x, d.weights(*x.shape[axis:]), d.weights(*x.shape[axis:]), axis=axis, epsilon=0.01),
        op(SMOOTH, "BatchNormalization", x, *pair, d.weights(channels), np.abs(d.weights(channels)), epsilon=0.01),
        op(SMOOTH, "InstanceNormalization", x, *pair, epsilon=0.01),
        op(SMOOTH, "LpNormalization", x, axis=axis, p=d.between(1, 2)),
        op(SMOOTH, "LRN", d.without_outliers(x), size=d.choose(1, 3, 5), alpha=0.1),
    )


def product(d):
    x = d.pick(1)
    columns = d.between(1, 9)
    other = d.choose(d.weights, lambda *shape: d.new(shape))(*d.choose([], x.shape[:-2]), x.shape[-1], columns)
    if x.rank != 2 or d.flag():
        return op(SUMS, "MatMul", x, other)
    flags = {"transA": d.flag(), "transB": d.flag()}
    weights = d.weights(*[x.shape[1 - flags["transA"]], columns][:: 1 - 2 * flags["transB"]])
    return op(SUMS, "Gemm", x, weights, d.choose(None, d.weights(columns)), alpha=d.choose(1.0, 2.0), beta=d.choose(1.0, 0.0, -1.0), **flags)


def window_of(d, x):
    axes = x.rank - 2
    kernel = d.each(axes, 1, 3)
    settings = {"kernel_shape": kernel, "strides": d.each(axes, 1, 3)}
    if d.between(0, 2) == 0:
        return settings | {"auto_pad": d.choose("SAME_UPPER", "SAME_LOWER", "VALID")}
    return settings | {"pads": [d.between(0, size - 1) for size in kernel * 2], "dilations": [d.choose(1, 1, 2) for _ in kernel]}


def convolution(d):
    x = d.pick(3, 5)
    settings = window_of(d, x)
    channels = x.shape[1]
    groups = d.choose(1, 1, channels)
    each = d.between(1, 4)
    bias = d.choose(None, d.weights(groups * each))
    if d.between(0, 2) > 0:
        return op(SUMS, "Conv", x, d.weights(groups * each, channels // groups, *settings["kernel_shape"]), bias, group=groups, **settings)
    extra = [d.between(0, stride - 1) for stride in settings["strides"]]
    return op(SUMS, "ConvTranspose", x, d.weights(channels, each, *settings["kernel_shape"]), bias, group=groups, output_padding=extra, **settings)


def pooling(d):
    x = d.pick(3, 5)
    settings = window_of(d, x)
    # docs/operators.md lists how windows that overhang the input, or skip its cells under SAME, differ from onnxruntime's.
    settings["kernel_shape"] = kernel = [min(width, (size + 1) // 2) for width, size in zip(settings["kernel_shape"], x.shape[2:])]
    if "auto_pad" in settings:
        settings["strides"] = list(map(min, settings["strides"], kernel))
    return d.choose(
        op(MOVES, "MaxPool", x, ceil_mode=d.flag(), **settings),
        op(SUMS, "AveragePool", x, ceil_mode=d.flag(), count_include_pad=d.flag(), **settings),
        op(SMOOTH, "LpPool", x, p=d.between(1, 3), **settings),
        op(SUMS, d.choose("GlobalAveragePool", "GlobalMaxPool"), x),
    )


def resizing(d):
    x = d.pick(4)
    mode = d.choose("nearest", "nearest", "linear", "cubic")
    coordinates = d.choose("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric")
    settings = {"mode": mode, "coordinate_transformation_mode": coordinates}
    settings["nearest_mode"] = d.choose("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    settings["antialias"] = int(mode != "nearest" and d.between(0, 3) == 0)
    target = [None, ints([*x.shape[:2], *d.each(2, 1, 12)])]
    if coordinates != "align_corners" and d.flag():
        target = [np.float32([1, 1, *(d.choose(1, 2, 3, 0.5, 1 / 3, 0.7, 1.1, 1.5) for _ in range(2))])]
    return op(MOVES if mode == "nearest" else SMOOTH, "Resize", x, None, *target, **settings)


def sampling(d):
    x = d.pick(4)
    grid = np.float32(d.random.integers(-12, 13, (x.shape[0], 3, 4, 2)) / 8)
    settings = {"mode": d.choose("linear", "nearest", "cubic"), "padding_mode": d.choose("zeros", "border", "reflection")}
    if settings == {"mode": "nearest", "padding_mode": "reflection"}:
        # Away from ties, which onnxruntime breaks before it reflects and PyTorch after.
        grid += 1 / 1024
    return op(SMOOTH, "GridSample", x, grid, align_corners=d.flag(), **settings)


def view(d):
    x = number(d)
    return d.choose(
        op(MOVES, "Transpose", x, perm=d.random.permutation(x.rank).tolist()),
        op(MOVES, "Reshape", x, ints(d.choose([0, -1], [-1, x.shape[-1]], [1, 0, -1], [-1], [0, 1, -1, x.shape[-1]]))),
        op(MOVES, "Flatten", x, axis=d.between(-x.rank, x.rank)),
        op(MOVES, "Unsqueeze", x, ints([d.between(-x.rank - 1, x.rank)])),
        op(MOVES, "Squeeze", x, ints([d.axis(x)])),
        op(MOVES, "Expand", x, ints([d.between(1, 2), *(d.choose(size, 1) if size > 1 else 3 for size in x.shape)])),
        op(MOVES, "Tile", x, ints(d.each(x.rank, 1, 2))),
        op(MOVES, "DepthToSpace", x, blocksize=2, mode=d.choose("DCR", "CRD")),
        op(MOVES, "SpaceToDepth", x, blocksize=d.between(2, 3)),
        op(MOVES, "Trilu", x, ints(d.between(-3, 3)), upper=d.flag()),
    )


def cutting(d):
    x = number(d)
    axis = d.axis(x)
    bound = lambda: ints([d.choose(d.between(-10, 10), d.between(-3, 3), 2**63 - 1, -(2**63), 2**31 - 1)])
    other = list(x.shape)
    other[axis] = d.between(1, 3)
    mode = d.choose("constant", "constant", "edge", "reflect", "wrap")
    return d.choose(
        op(MOVES, "Slice", x, bound(), bound(), ints([axis]), ints([d.choose(1, 1, 2, -1, -2)])),
        op(MOVES, "Split", x, outputs=2, axis=axis, num_outputs=2),
        op(MOVES, "Concat", x, d.new(other, x.value.dtype), x, axis=axis),
        op(MOVES, "Pad", x, ints(d.each(2, -1, 3)), d.choose(None, np.asarray(2, x.value.dtype)), ints([axis]), mode=mode),
    )


def indexing(d):
    x = number(d)
    axis = d.axis(x)
    size = x.shape[axis]
    along = d.random.integers(-size, size, x.shape)
    rows = d.random.integers(-x.shape[0], x.shape[0], (3, 1))
    reduction = d.choose("add", "mul", "max", "min")
    return d.choose(
        op(MOVES, "Gather", x, ints(d.random.integers(-size, size, d.choose((), (3,), (2, 2)))), axis=axis),
        op(MOVES, "GatherElements", x, along, axis=axis),
        op(MOVES, "GatherND", x, rows),
        op(SUMS, "ScatterElements", x, along, d.new(x.shape, x.value.dtype), axis=axis, reduction=reduction),
        op(SUMS, "ScatterND", x, rows, d.new((3, *x.shape[1:]), x.value.dtype), reduction=reduction),
        op(JUMPS, "OneHot", d.pick(1, 2, np.int64), ints(3), np.float32([-1, 2]), axis=d.choose(0, -1)),
        op(MOVES, "ReverseSequence", x, ints(d.each(x.shape[0], 0, x.shape[1 % x.rank])), batch_axis=0, time_axis=1),
    )


def recurrence(d):
    x = d.pick(3, 3)
    name, gates = d.choose(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    direction = d.choose("forward", "reverse", "bidirectional")
    count, units, (steps, batch, features) = 1 + (direction == "bidirectional"), d.between(1, 5), x.shape
    weights = [d.weights(count, gates * units, size) / 4 for size in [features, units]]
    optional = [d.weights(count, 2 * gates * units), np.int32(d.each(batch, 0, steps)), d.weights(count, batch, units)]
    return op(SMOOTH, name, x, *weights, *(d.choose(None, value) for value in optional), outputs=2, hidden_size=units, direction=direction)


RECIPES = [function, step, step, arithmetic, arithmetic, bounded, logic, reduction, ranking, normalization, product, convolution]
RECIPES += [pooling, resizing, sampling, view, cutting, indexing, recurrence]


def model_of(d):
    nodes, constants = [], []

    def name_of(x):
        if x is None or isinstance(x, Tensor):
            return x.name if x else ""
        constants.append(numpy_helper.from_array(np.asarray(x), f"c{len(constants)}"))
        return constants[-1].name

    for (kind, _, attributes), operands, results in d.nodes:
        nodes.append(helper.make_node(kind, [name_of(x) for x in operands], [x.name for x in results], **attributes))
    is_open = d.flag()
    inputs = [port(x.name, x.value, [None if is_open and d.flag() else size for size in x.shape]) for x in d.inputs]
    return make_model(nodes, inputs, [x.name for x in d.outputs], constants)


for seed in seeds():
    draft = Draft(seed, evaluate)
    draft.grow(RECIPES)
    emit(f"ONNX seed {seed}", model_of(draft), draft.runs(), **draft.details())
