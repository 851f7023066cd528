"""Where the specification is loose or an exporter sloppy: what onnxruntime gives, or the framework that was exported."""

import itertools

import numpy as np
from cases import choose, emit, floats, model_for, random
from reference import check, results_of


def nearest_resizing():
    modes = ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners", "half_pixel_symmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"]
    for mode, rounding in itertools.product(modes, ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]):
        settings = f'coordinate_transformation_mode = "{mode}", nearest_mode = "{rounding}"'
        region = {"region": np.float32([0.1, 0.9])}
        line = lambda count: np.arange(1, count + 1, dtype=np.float32)
        pairs = [(a, b) for a, b in random.integers(2, 100, (40, 2)) if a != b]
        feeds = [{"x": line(a), "n": np.int64([b])} | region for a, b in pairs]
        check(f"nearest by sizes, {settings}", model_for(f'y = Resize<{settings}>(x, region, "", n)', feeds[0], open={"x": [0]}, opset=19), *feeds)
        if mode != "align_corners":
            feeds = [{"x": line(choose(60, 63, 90)), "s": np.float32([s])} | region for s in [1 / 3, 2 / 3, 1 / 7, 0.1, 0.3, 0.6, 0.7, 1.1, 1.2, 5 / 3]]
            check(f"nearest by scales, {settings}", model_for(f"y = Resize<{settings}>(x, region, s)", feeds[0], open={"x": [0]}, opset=19), *feeds)
    for scale in [1 / 3, 0.6, 0.7, 1.1, 5 / 3]:
        feed = {"x": line(90)}
        check(f"nearest by {scale} in opset 10", model_for("y = Resize(x, s)", feed, f"<float[1] s = {{{scale}}}>", opset=10), feed)


ATAN2 = """
    zero = CastLike(zero64, im)  pi = CastLike(pi64, im)
    slope = Div(im, re)  a = Atan(slope)
    isUp = Greater(im, zero)  up = Add(a, pi)  down = Sub(a, pi)  turned = Where(isUp, up, down)
    isLeft = Less(re, zero)  y = Where(isLeft, turned, a)"""
NUMBERS = "int64 zero64 = {0}, double pi64 = {3.141592653589793}"


def exported_atan2():
    """NumPy's results are PyTorch's."""
    values = [0.0, -0.0, 1, -1, 0.3, -250, np.inf, -np.inf]
    dynamo = ATAN2.replace("y = ", "angle = ") + " isNaN = IsNaN(angle)  y = Where(isNaN, zero, angle)"
    for body, dtype in itertools.product([ATAN2, dynamo], [np.float32, np.float16, np.float64]):
        feed = {"im": dtype(values)[:, None], "re": dtype(values)}
        emit(f"atan2 in {dtype}", model_for(body, feed, f"<{NUMBERS}>"), [(feed, {"y": np.arctan2(feed["im"], feed["re"])})])
    feed = {"im": np.float32([0, 1, -1]), "re": np.float32([-1, -1, 2])}
    for old, new in [("Greater(im", "Greater(re"), ("Add(a, pi", "Add(a, zero"), ("isUp, up, down", "isUp, down, up")]:
        check(f"no atan2, with {new}", model_for(ATAN2.replace(old, new), feed, f"<{NUMBERS}>"), feed)

    # The first and last frequencies of a real signal are real, and silence has no phase.
    for length in [16, 20, 30, 22]:
        x = floats(6, length, 1)
        x[0], x[1] = 0.0, -0.0
        body = "s = DFT<onesided = 1>(x)  re = Gather<axis = 2>(s, zero64)  im = Gather<axis = 2>(s, one)" + ATAN2
        phases = np.float32(np.angle(np.fft.rfft(np.float64(x[..., 0]) + 0) + 0))
        emit(f"phases of {length} samples", model_for(body, {"x": x}, f"<{NUMBERS}, int64 one = {{1}}>"), [({"x": x}, {"y": phases})])


def half_precision():
    """An operator on float16 rounds only its result, however many layers it takes."""

    def run(body, **feed):
        feed = {name: np.float16(x) for name, x in feed.items()}
        wide = {name: np.float32(x) for name, x in feed.items()}
        emit(body, model_for(body, feed), [(feed, {"y": np.float16(results_of(model_for(body, wide), wide)["y"])})])

    run("y = BatchNormalization(x, s, b, m, v)", x=500 + floats(2, 3, 4), s=[1, 1.3, 9], b=[0, 1, 2], m=[500] * 3, v=[0.7, 1.3, 1e-4])
    flat = {"x": np.full((1, 2, 3, 3), 7, np.float16)}
    emit("no variance", model_for("y = MeanVarianceNormalization(x)", flat), [(flat, {"y": 0 * flat["x"]})])
    run("y = Gemm<alpha = 1e-8, beta = 1e5>(a, a, c)", a=np.full((2, 2), 3e3), c=[1e-5, 2e-5])
    run("y = Gemm<alpha = 1.0003, beta = -1.0>(a, a, c)", a=[[32]], c=[1024])
    run("y = com.microsoft.FusedMatMul<alpha = 1e5>(a, a)", a=floats(3, 3) / 100)
    run("y = Shrink<bias = 1000.2, lambd = 1000.4>(x)", x=[1000, 1000.5, 1001, -1000.5])
    run("y = ThresholdedRelu<alpha = 1000.4>(x)", x=[1000, 1000.5, 1001])
    run("y = Celu<alpha = 1e5>(x)", x=[-3e4, -6e4, 2])
    run("y = ReduceL2(x)", x=[3e4, 4e4])
    run("y = LpNormalization(x)", x=[[3e4, 4e4], [3e-5, 4e-5]])


def empty_sequences():
    for (kind, gates), direction in itertools.product([("LSTM", 4), ("GRU", 3), ("RNN", 1)], ["forward", "reverse", "bidirectional"]):
        count = 2 if direction == "bidirectional" else 1
        fixed = {"x": floats(3, 2, 4), "w": floats(count, 3 * gates, 4), "r": floats(count, 3 * gates, 3), "h": floats(count, 2, 3)}
        feeds = [fixed | {"n": np.int32(lengths)} for lengths in [[0, 2], [3, 0], [0, 0]]]
        results, states = ("y, hn, cn", "h, h") if kind == "LSTM" else ("y, hn", "h")
        body = f'{results} = {kind}<hidden_size = 3, direction = "{direction}">(x, w, r, "", n, {states})'
        check(body, model_for(body, feeds[0], outputs=results), *feeds)


def shapes():
    sizes = "s = Shape(x)  b = Gather(s, i0)  n = Gather(s, i1)"
    numbers = "<int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] two = {2}, int64[1] rest = {-1}>"
    for target, *cases in [("b, two, n", (0, 0), (3, 4)), ("n, rest", (3, 0), (3, 4)), ("n, b, two", (0, 0), (2, 3))]:
        feeds = [{"x": floats(*case, 2)} for case in cases]
        body = f"{sizes}  t = Concat<axis = 0>({target})  y = Reshape(x, t)  z = Shape(y)"
        check(f"a computed 0 in {target}", model_for(body, feeds[0], numbers, open={"x": [0, 1]}, outputs="y, z"), *feeds)

    image = {"x": floats(1, 2, 4, 6), "w": floats(2, 3, 1, 2), "b": floats(3)}
    for padding in ["SAME_UPPER", "SAME_LOWER"]:
        check("windows shorter than their stride", model_for(f'y = ConvTranspose<auto_pad = "{padding}", strides = [3, 3]>(x, w, b)', image), image)
    for antialias, scales in [(0, "1.1, 1.1"), (0, "1.1, 2"), (1, "1.1, 2")]:
        model = model_for(f'y = Resize<mode = "linear", antialias = {antialias}>(x, "", s)', image, f"<float[4] s = {{1, 1, {scales}}}>")
        check(f"scales of {scales} that keep a size", model, image)

    for dtype, end in [(np.int64, 2**63 - 1), (np.int64, 2**31 - 1), (np.int32, 2**31 - 1), (np.int64, 2**31)]:
        feeds = [{"x": floats(5, 6), "a": dtype([3, 1]), "b": dtype([end, end]), "axes": dtype([0, 1]), "by": dtype(by)} for by in [[-1, 2], [1, -2]]]
        check(f"Slice to {end}", model_for("y = Slice(x, a, b, axes, by)", feeds[0]), *feeds)


for group in [nearest_resizing, exported_atan2, half_precision, empty_sequences, shapes]:
    group()
