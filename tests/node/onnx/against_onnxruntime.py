"""What the standard's cases leave out. onnxruntime gives the expected values."""

import itertools

import numpy as np
import onnx
from cases import choose, emit, floats, parse, random
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from reference import check


def ints(*values):
    return np.array(values, np.int64)


def each(count, *options):
    return [choose(*options) for _ in range(count)]


def check_by_standard(name, model, *feeds):
    """For what onnxruntime lacks or gets wrong: the values come from ONNX's own reference."""
    names = [output.name for output in model.graph.output]
    emit(name, model, [(feed, dict(zip(names, ReferenceEvaluator(model).run(None, feed)))) for feed in feeds])


def operator(kind, xs, *constants, opset=18, outputs=1, checker=check, **attributes):
    """One node, whose first input takes each of `xs` and is open wherever those differ."""
    shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(x.shape for x in xs))]
    names = ["" if value is None else f"c{i}" for i, value in enumerate(constants)]
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(kind, ["x", *names], results, **attributes)],
        kind,
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(xs[0].dtype), shape)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in zip(names, constants) if name],
    )
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])
    checker(f"{kind}-{opset} on {shape} with {attributes}", model, *({"x": x} for x in xs))


def images(channels, axes=2):
    return [floats(batch, channels, *each(axes, 7, 8, 11)) for batch in choose([1], [1, 2])]


def windows():
    for _ in range(40):
        axes, groups = choose(1, 2, 2, 3), choose(1, 1, 2, 4)
        channels, outputs = choose(1, 3, 8), groups * choose(1, 2, 5)
        kernel, strides = each(axes, 2, 3), each(axes, 1, 2)
        padding = choose({"auto_pad": choose("SAME_UPPER", "SAME_LOWER", "VALID")}, {"pads": each(2 * axes, 0, 1)})
        window = {"strides": strides, **padding}
        dilated = {**window, "dilations": each(axes, 1, 2)} if "pads" in padding else window
        xs = images(groups * channels, axes)
        operator("Conv", xs, floats(outputs, channels, *kernel), floats(outputs), group=groups, **dilated)
        extra = {"output_padding": [int(random.integers(stride)) for stride in strides]} if "pads" in padding else {}
        weights = floats(groups * channels, outputs // groups, *kernel)
        operator("ConvTranspose", xs, weights, floats(outputs), group=groups, **dilated, **extra)
        pooling = {"kernel_shape": kernel, "ceil_mode": choose(0, 1) if "pads" in padding else 0}
        operator("MaxPool", xs, **pooling, **dilated)
        operator("AveragePool", xs, opset=19, count_include_pad=choose(0, 1), **pooling, **dilated)
    for padding in ["NOTSET", "SAME_UPPER"]:
        operator("ConvTranspose", [floats(1, 2, 5, 5)], floats(2, 3, 3, 3), strides=[2, 2], output_shape=[10, 9], auto_pad=padding)
    operator("GlobalLpPool", images(3), p=3)


def resizing():
    modes = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric"]
    for mode, coordinates in itertools.product(["nearest", "linear", "cubic"], modes):
        settings = {"opset": 19, "mode": mode, "coordinate_transformation_mode": coordinates}
        if mode == "nearest":
            settings["nearest_mode"] = choose("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
        operator("Resize", [floats(1, 3, 9, 5)], None, None, ints(1, 3, 5, 17), **settings)
        operator("Resize", images(4), None, np.float32([1, 1, 2, 3]), **settings)
    for mode in ["linear", "cubic"]:
        operator("Resize", [floats(1, 3, 31, 40)], None, None, ints(1, 3, 7, 9), mode=mode, antialias=1, exclude_outside=1)
    operator("Resize", [floats(1, 1, 10, 10)], None, np.float32([1, 1, 0.7, 1.3]), mode="linear")
    operator("Resize", images(2), np.float32([]), np.float32([1, 1, 2, 2]), opset=11, coordinate_transformation_mode="tf_half_pixel_for_nn", nearest_mode="floor")
    for mode in ["nearest", "linear"]:
        operator("Upsample", images(2), opset=7, mode=mode, scales=[1.0, 1.0, 2.0, 3.0])
        operator("Resize", images(2), np.float32([1, 1, 2, 1.5]), opset=10, mode=mode)
    operator("Resize", [floats(1, 1, 10, 10)], np.float32([1, 1, 0.6, 0.3]), opset=10)
    for mode, padding, corners in itertools.product(["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]):
        operator("GridSample", [floats(2, 3, 5, 6)], floats(2, 4, 7, 2), opset=20, mode=mode, padding_mode=padding, align_corners=corners)


def recurrent():
    for (kind, gates), direction, _ in itertools.product([("LSTM", 4), ("GRU", 3), ("RNN", 1)], ["forward", "reverse", "bidirectional"], range(4)):
        count, units, features = 2 if direction == "bidirectional" else 1, choose(3, 8, 16), choose(5, 8)
        weights = [floats(count, gates * units, size) / 3 for size in [features, units]]
        optional = [floats(count, 2 * gates * units), np.int32([4, 1, 3]), floats(count, 3, units)]
        settings = choose({}, {}, {"clip": 0.7})
        if kind == "LSTM":
            optional += [floats(count, 3, units), floats(count, 3 * units)]
            hard = {"activations": ["HardSigmoid", "Tanh", "Relu"] * count, "activation_alpha": [0.3] * count, "activation_beta": [0.4] * count}
            settings |= choose({}, {"input_forget": 1}, hard)
        if kind == "GRU":
            settings["linear_before_reset"] = choose(0, 1)
        given = [choose(value, None) for value in optional]
        xs = [floats(4, 3, features), floats(6, 3, features)]
        operator(kind, xs, *weights, *given, outputs=3 if kind == "LSTM" else 2, hidden_size=units, direction=direction, **settings)


def older_opsets():
    xs = [floats(2, 3, 4), floats(5, 3, 4)]
    for kind in ["Softmax", "LogSoftmax", "Hardmax"]:
        operator(kind, xs, opset=11)
    operator("Clip", xs, opset=7, min=-0.5)
    operator("Pad", xs, opset=7, pads=[0, 1, -1, 1, 0, 2], value=1.5)
    operator("Slice", xs, opset=9, starts=[1, -3], ends=[100, -1], axes=[0, 2])
    operator("Split", xs, opset=11, outputs=2, axis=-1, split=[1, 3])
    operator("TopK", xs, opset=9, outputs=2, k=2, axis=1)
    operator("ReduceSum", xs, opset=11, axes=[0, -1], keepdims=0)
    operator("ReduceL2", xs, opset=13, axes=[1])
    operator("Unsqueeze", xs, opset=11, axes=[-1, 0])
    operator("BatchNormalization", xs, *(np.abs(floats(3, 4)) for _ in range(4)), opset=7, spatial=0)


def shapes_and_indices():
    xs = [floats(2, 3, 4), floats(0, 3, 4), floats(5, 3, 4)]
    for axis in [0, 1, 3, -1]:
        operator("Flatten", xs, axis=axis)
    operator("Tile", xs, ints(2, 1, 3))
    operator("Slice", xs, ints(-1, 2**63 - 1), ints(-(2**63), 0), ints(0, 2), ints(-1, -2))
    operator("NonZero", [x > 0 for x in xs])
    operator("Pad", xs[::2], ints(0, 2, 1, 0, 1, 3), mode="reflect")
    operator("ArgMax", [np.round(x) for x in xs[::2]], axis=1, select_last_index=1, keepdims=0)
    operator("ScatterND", xs[::2], ints([1, 0], [0, -1]), floats(2, 4))
    for starts, sizes in [((0, 1, 0), (2, 2, 4)), ((1, 0, 1), (1, 2, 2)), ((0, 0), (2, 3)), ((1,), (1,))]:
        box = np.moveaxis(np.indices(sizes), 0, -1) + starts
        operator("ScatterND", xs[:1], box, floats(*sizes, *xs[0].shape[len(sizes) :]))
        operator("ScatterND", xs[:1], box[::-1], floats(*sizes, *xs[0].shape[len(sizes) :]))
    for mode in ["DCR", "CRD"]:
        operator("DepthToSpace", images(18), blocksize=3, mode=mode)
    large = ints(2**62 + 1, -(2**53) - 1, 7)
    for kind in ["Add", "Div", "Mod", "Max", "Equal", "BitwiseXor"]:
        operator(kind, [large], ints(3, -(2**53), -2))
    operator("TopK", [ints(2**62, 2**62 + 1, -5)], ints(2), outputs=2)
    for axis, flag in itertools.product([0, 1], [0, 1]):
        operator("TopK", [np.round(floats(37, 301) * 4) + 0], ints(5), outputs=2, axis=axis, largest=flag)
        operator("CumSum", [floats(5, 3, 7)], np.int64(axis), exclusive=flag, reverse=axis ^ flag)
    for length, inverse in itertools.product([1, 7, 12, 16], [0, 1]):
        operator("DFT", [floats(2, 12, 2)], np.int64(length), opset=17, inverse=inverse)


def einsum():
    for equation, *shapes in [
        ("bhqd,bhkd->bhqk", (2, 3, 4, 5), (2, 3, 6, 5)),
        ("bchw,bkc->bkhw", (2, 3, 4, 5), (2, 6, 3)),
        ("ij,jk,kl->li", (2, 3), (3, 4), (4, 5)),
        ("...ij,...jk", (2, 1, 3, 4), (1, 5, 4, 2)),
        ("i,j", (3,), (4,)),
        ("iij,jk->k", (3, 3, 2), (2, 4)),
        ("ba", (2, 3)),
    ]:
        operator("Einsum", [floats(*shapes[0])], *(floats(*shape) for shape in shapes[1:]), equation=equation)


def half_precision():
    model = parse("""
        g (float16[n, 8] x) => (float16[n, 8] y, float16[n, 8] sum, bool[n, 8] isPositive) {
            product = MatMul(x, w)
            sum = Add(product, x)
            y = Softmax(sum)
            zero = Sub(x, x)
            isPositive = Greater(x, zero)
        }""")
    model.graph.initializer.append(helper.make_tensor("w", onnx.TensorProto.FLOAT16, [8, 8], random.integers(-4, 4, 64) / 4))
    check("float16", model, *({"x": np.float16(random.integers(-8, 8, (n, 8)) / 4)} for n in [3, 1]))


def control_flow():
    branches = parse("""
        g (bool outer, bool inner, float[n, 2] x) => (float[] y) <float[2] w = {2, 3}> {
            doubled = Add(x, x)
            picked = If(outer) <
                then_branch = t () => (float[] a) {
                    a = If(inner) <then_branch = tt () => (float[] b) { b = Mul(doubled, w) },
                                   else_branch = te () => (float[] c) { c = Concat<axis = 0>(x, doubled) }>
                },
                else_branch = e () => (float[] d) { d = MatMul(x, w) }>
            y = Neg(picked)
        }""")
    conditions = [(True, True, 3), (True, False, 3), (False, True, 3), (True, True, 1), (True, True, 1), (False, False, 4)]
    check("nested If", branches, *({"outer": a, "inner": b, "x": floats(n, 2)} for a, b, n in conditions))

    growing = parse("""
        g (int64 count, bool go, float[1, 2] x, float limit) => (float[] all, float[] p, float[] q, float[] sums) {
            negated = Neg(x)
            all, p, q, sums = Loop(count, go, x, x, negated) <body = b (int64 i, bool c, float[] rows, float[] a, float[] b)
                    => (bool more, float[] longer, float[] nextA, float[] nextB, float[] sum) {
                round = Cast<to = 1>(i)
                row = Add(a, round)
                longer = Concat<axis = 0>(rows, row)
                nextA = Identity(b)
                nextB = Identity(a)
                sum = ReduceSum(longer)
                more = Less(round, limit)
            }>
        }""")
    limits = [(3, 9), (40, 5), (1, 9), (30, 99)]
    check("Loop", growing, *({"count": count, "go": True, "x": floats(1, 2), "limit": np.float32(limit)} for count, limit in limits))

    listed = parse("""
        g (int64 count, bool[1] go) => (int64[] rounds) {
            rounds = Loop(count, go) <body = b (int64[1] i, bool[1] c) => (bool[1] more, int64[2] pair) {
                more = Identity(c)
                pair = Concat<axis = 0>(i, i)
            }>
        }""")
    check("Loop whose round is a list", listed, {"count": 3, "go": [True]})

    for count in ["count", '""']:
        stopping = parse(f"""
            g (int64 count) => (int64[] rounds) <int64 last = {{2}}> {{
                rounds = Loop({count}, "") <body = b (int64 i, bool c) => (bool more, int64 round) {{
                    more = Less(i, last)
                    round = Identity(i)
                }}>
            }}""")
        check("Loop that only its body's condition stops", stopping, {"count": 6}, {"count": 2})

    scan = parse("""
        g (float[2] start, float[2, n] a, float[n, 2] b) => (float[2] last, float[2, n] all) {
            last, all = Scan(start, a, b) <num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [0, 1],
                    scan_output_axes = [-1], scan_output_directions = [1],
                    body = s (float[2] state, float[2] p, float[2] q) => (float[2] next, float[2] item) {
                scaled = Mul(state, p)
                next = Add(scaled, q)
                item = Sub(next, start)
            }>
        }""")
    check("Scan", scan, *({"start": floats(2), "a": floats(2, n), "b": floats(n, 2)} for n in [4, 1, 7]))

    staged = parse("""
        g (float[n] x) => (float[] y, int64[] kept) <float zero = {0}> {
            positive = Greater(x, zero)
            kept = NonZero(positive)
            values = Gather(x, kept)
            shape = Shape(values)
            ones = ConstantOfShape<value = float[1] {1}>(shape)
            shifted = Add(values, ones)
            y = ReduceSum<keepdims = 0>(shifted)
        }""")
    check("sizes that depend on data", staged, *({"x": np.float32(x)} for x in [[1, -2, 3], [-1, 2, 3], [-1, -1, -1], [5] * 40, []]))


def exporters_habits():
    functions = parse("""
        g (float[n] x) => (float[n] y) {
            a = local.Twice<slope = 0.5>(x)
            y = local.Leaky(a)
        }
        <domain: "local", opset_import: ["" : 18, "local" : 1]>
        Twice <slope> (x) => (y) {
            a = local.Leaky<slope: float = @slope>(x)
            y = local.Leaky<slope: float = @slope>(a)
        }
        <domain: "local", opset_import: ["" : 18]>
        Leaky <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }""")
    check("functions", functions, {"x": floats(9)})

    unsorted = parse("g (float[3] x) => (float[3] y, float[3] x) { y = Add(a, b)  b = Exp(a)  a = Abs(x) }")
    check("nodes out of order, and an input that is an output", unsorted, {"x": floats(3)})

    unused = parse("g (float[1, 1, 6] x) => (float[] y, float[] y) { y, indices = MaxPool<kernel_shape = [2]>(x) }")
    check("an output that nothing reads, and one that is listed twice", unused, {"x": floats(1, 1, 6)})

    repeated = parse("g (float[3] x) => (float[] y, float[] y, float[] z) { y = Neg(x)  z = Exp(x) }")
    check("an output after one that is listed twice", repeated, {"x": floats(3)})

    stale = parse("g (float[n, 3] x) => (float[1, 3] y) { y = Concat<axis = 0>(x, x) }")
    check("a wrong output shape", stale, {"x": floats(2, 3)})

    for indices in [ints(1, 5), ints([0, 1], [1, 2])]:
        sparse = parse("g (float[2, 3] x) => (float[2, 3] y) { y = Add(x, w) }")
        values = numpy_helper.from_array(floats(2), "w")
        sparse.graph.sparse_initializer.append(helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2, 3]))
        check(f"a sparse initializer with indices of rank {indices.ndim}", sparse, {"x": floats(2, 3)})


def corners():
    operator("Shrink", [floats(9)], lambd=-0.5, bias=1.5)
    operator("Pow", [np.float16([900, 3000])], np.float32(1.3004))

    # onnxruntime runs none of these, so the values follow the specification.
    def specified(name, text, opset, inputs, y):
        emit(name, parse(text, opset), [(inputs, {"y": y})])

    x = np.float32([1, 2, 3])
    text = "g (float[3] x) => (float[] y) <int64[2] pads = {-4, 3}, float value = {7}> { y = Pad(x, pads, value) }"
    specified("a crop that reaches into the padding", text, 18, {"x": x}, np.float32([7, 7]))
    text = "g (float[1, 3, 1] x) => (float[] y) <int64 step = {1}> { y = STFT(x, step) }"
    spectrum = np.fft.rfft(x).astype(np.complex64).view(np.float32).reshape(1, 1, 2, 2)
    specified("one frame of the whole signal", text, 17, {"x": x.reshape(1, 3, 1)}, spectrum)
    text = "g (int32[1, 2, 2] x) => (int32[] y) <int64[2] image = {1, 3}, int64[2] block = {1, 2}> { y = Col2Im(x, image, block) }"
    specified("columns of integers", text, 18, {"x": np.int32([[[1, 2], [10, 20]]])}, np.int32([[[[1, 12, 20]]]]))
    text = "g (float[2] x) => (float16[] y) { one = Constant<value_float = 1.0>() s = Cast<to = 10>(one) y = RMSNormalization(x, s) }"
    specified("an input that its scale's type can't hold", text, 23, {"x": np.float32([1e6, -1e6])}, np.float16([1, -1]))
    # Keys that all score the same give the mean of the values in the window.
    text = "g (float[1, 1, 4, 1] q, float16[1, 1, 4, 1] v) => (float[] y) { y = Attention<left_window_size = 1, right_window_size = 2>(q, q, v) }"
    inputs = {"q": np.zeros((1, 1, 4, 1), np.float32), "v": np.float16([3, 6, 12, 27]).reshape(1, 1, 4, 1)}
    specified("a window, on values of another type", text, 25, inputs, np.float32([7, 12, 15, 19.5]).reshape(1, 1, 4, 1))


def constant_resizes():
    """As where a vision transformer stretches its table of positions."""
    for mode, operands in itertools.product(["nearest", "cubic"], ['"", scales', '"", "", sizes']):
        model = parse(f"""
            g (float[1, 8, 14, 14] x) => (float[] y) <float[4] scales = {{1, 1, 2, 2}}, int64[4] sizes = {{1, 8, 14, 14}}> {{
                stretched = Resize<mode = "{mode}">(table, {operands})
                y = Add(x, stretched)
            }}""")
        model.graph.initializer.append(numpy_helper.from_array(floats(1, 8, 7, 7), "table"))
        check(f"Resize of a constant, {mode}, by {operands}", model, {"x": floats(1, 8, 14, 14)})


def crops():
    x = floats(1, 2, 6, 8)
    inside, outside = np.float32([0, 0, 0.21, 0.32, 1, 1, 0.73, 0.94]), np.float32([0, 0, 1.17, -0.23, 1, 1, 0.11, 1.31])
    for mode, region, fill in itertools.product(["nearest", "linear", "cubic"], [inside, outside], [0.0, 9.0]):
        settings = dict(mode=mode, coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=fill)
        for sizes in [ints(1, 2, 4, 12), ints(1, 2, 1, 3)]:
            operator("Resize", [x], region, None, sizes, **settings)
        for scales in [[1, 1, 2, 0.5], [1, 1, 1.3, 0.7]]:
            operator("Resize", [x], region, np.float32(scales), **settings)
        # onnxruntime leaves out the crop of an axis that keeps its size.
        for sizes in [ints(1, 2, 6, 8), ints(1, 2, 6, 5)]:
            operator("Resize", [x], region, None, sizes, checker=check_by_standard, **settings)
    settings = dict(mode="linear", coordinate_transformation_mode="tf_crop_and_resize")
    operator("Resize", [np.float32([[1, 2, 3, 4, np.inf]])], np.float32([0, 0.125, 1, 1.625]), None, ints(1, 2), **settings)


def wide_integers():
    for kind, odd in [(np.int64, 2**53 + 1), (np.int64, 1 - 2**63), (np.uint64, 2**64 - 3)]:
        x, value = kind([odd, 5, odd - 1]), kind(odd)
        operator("Pad", [x], ints(1, 2), value)
        operator("Clip", [x], None, value - kind(1))
        operator("Clip", [x], value)
        operator("ConstantOfShape", [ints(2)], value=numpy_helper.from_array(x[:1]))
        name = np.dtype(kind).name
        given = parse(f"g ({name}[3] x, {name} v) => ({name}[] y) <int64[2] pads = {{1, 2}}> {{ y = Pad(x, pads, v) }}")
        check("Pad with a value that is an input", given, *({"x": x, "v": each} for each in x))
        # Both onnxruntime and the reference pass through doubles here, or lack the type.
        doubled = parse(f'g ({name}[3] x) => ({name}[] y) <float[1] s = {{2}}> {{ y = Resize(x, "", s) }}')
        emit("the nearest of wide integers", doubled, [({"x": x}, {"y": x.repeat(2)})])
        pooled = parse(f"g ({name}[1, 1, 3] x) => ({name}[] y) {{ y = MaxPool<kernel_shape = [3]>(x) }}")
        emit("the largest of wide integers", pooled, [({"x": x[None, None]}, {"y": x.max().reshape(1, 1, 1)})])
    operator("OneHot", [ints(2, 0)], np.int64(3), ints(2**53 + 1, -(2**53) - 1))
    operator("Pow", [np.int32([0, -1, 1])], np.int64(2**32))
    operator("Gemm", [np.int32([[3, 4]])], np.int32([[5], [2]]), np.int32([3]), alpha=0.5, beta=1.5, checker=check_by_standard)
    for name, *ranges in [
        ("int16", (-30000, 30000, 10000), (30000, -30001, -10000), (3, 1, 1), (1, 3, -1)),
        ("int32", (-2 * 10**9, 2 * 10**9, 10**9), (2**31 - 1, -(2**31), -(2**31))),
        ("int64", (2**60 + 1, 2**60 + 4, 1), (0, 2**54 + 1, 2**54), (-(2**62) - 5, 2**62 + 5, 2**62), (7, 7, 2)),
    ]:
        model = parse(f"g ({name} a, {name} b, {name} c) => ({name}[] y) {{ y = Range(a, b, c) }}")
        check(f"Range of {name}", model, *(dict(zip("abc", np.array(each, name))) for each in ranges))


def crowded_boxes():
    """Enough to be sorted into strips. As in torchvision's export, each class is moved apart from the others."""
    for centered, classes, start in [(0, 9, 0), (0, 1, -30), (1, 5, -4)]:
        corners = random.uniform(0, 9, (1, 1500, 2)) + start + 12 * random.integers(classes, size=(1, 1500, 1))
        sizes = random.uniform(0.5, 3, corners.shape)
        boxes = np.float32(np.concatenate([corners, sizes if centered else corners + sizes], 2))
        operator("NonMaxSuppression", [boxes], floats(1, 2, 1500), ints(2**62), np.float32([0.3]), center_point_box=centered)


for group in [windows, resizing, recurrent, older_opsets, shapes_and_indices, einsum, half_precision, control_flow, exporters_habits, corners, constant_resizes, crops, wide_integers, crowded_boxes]:
    group()
