"""bfloat16, floats of 8 bits or fewer, and integers of 4 and 2 bits."""

import itertools

import ml_dtypes
import numpy as np
from cases import emit, floats, random
from newest_opset import by_onnxruntime, by_reference, model_with, refuse
from onnx import TensorProto, helper, parser

BFLOAT16, E4M3, E5M2, FLOAT4, E8M0 = 16, 17, 19, 23, 24
FLOATS = [BFLOAT16, E4M3, 18, E5M2, 20, FLOAT4, 27, 28]
EXACTLY = {"isExact": True}
dtype_of = helper.tensor_dtype_to_np_dtype


def every_value(kind):
    bits = ml_dtypes.finfo(dtype_of(kind)).bits
    if bits == 16:
        return np.uint16([*range(300), *range(0x7F70, 0x8010), *random.integers(0, 2**16, 200)]).view(dtype_of(kind))
    return np.arange(2**bits).astype(np.uint8).view(dtype_of(kind))


def around(values):
    """Each value, the point halfway to the next, and the float32 on either side of those."""
    values = np.unique(np.float64(values[np.isfinite(values)]))
    points = np.float32([*values, *(values[1:] + values[:-1]) / 2, *values[-1] * np.float64([1.002, 1.03125, 1.0715, 1.2, -2])])
    return np.float32([*points, *np.nextafter(points, np.inf), *np.nextafter(points, -np.inf), np.inf, -np.inf, -0.0])


def casts():
    for kind in [*FLOATS, E8M0]:
        values = every_value(kind)
        by_reference("y = Cast<to = 1>(x)", [{"x": values}], details=EXACTLY)
        by_reference("y = Cast<to = 1>(x)", [{}], {"x": values[1:]}, EXACTLY)
        by_reference("y = Identity(x)", [{"x": values}], details=EXACTLY)
    for kind, saturates in itertools.product(FLOATS, [0, 1]):
        body = f"n = Cast<to = {kind}, saturate = {saturates}>(x)  y = Cast<to = 1>(n)"
        x = np.float32([*around(every_value(kind)), np.nan])
        by_reference(body, [{"x": x}], details=EXACTLY, outputs="n, y")
        if saturates == kind % 2:
            # Weights that are large enough are rounded as they are read.
            weights = {"x": np.resize(x, (1, 2**16)), "i": np.arange(len(x))}
            by_reference(f"{body}  z = Gather<axis = 1>(y, i)", [{}], weights, EXACTLY, outputs="z")
    sizes = around(every_value(E8M0))
    for mode, saturates in itertools.product(["up", "down", "nearest"], [0, 1]):
        inside = sizes[(sizes >= 2.0**-127) & (sizes <= 2.0**127)]
        x = np.float32([*inside, np.nan, *([0, 1e-40, 3e38] if saturates else [np.inf])])
        by_reference(f'y = Cast<to = {E8M0}, round_mode = "{mode}", saturate = {saturates}>(x)', [{"x": x}], details=EXACTLY)
    # An output rounds what was computed in float32.
    x = np.float32(floats(200)).astype(ml_dtypes.bfloat16)
    by_reference("y = Mul(x, x)", [{"x": x}], details=EXACTLY)
    # Through float32 these would be ties.
    for x, y in [(np.float64([1 + 2**-8 + 2**-40]), 1 + 2**-7), (np.int32([2**30 + 2**22 + 1]), 2**30 + 2**23)]:
        model = model_with(f"n = Cast<to = {BFLOAT16}>(x)  y = Cast<to = 1>(n)", {"x": x})
        emit(f"{x.dtype} is rounded once", model, [({"x": x}, {"y": np.float32([y])})], **EXACTLY)
    for kind in [21, 22]:
        feed = {"x": np.float32([0.4, 0.5, 0.6, 1.5, 2.5, 6.9, -0.4]), "i": np.int32([-200, -9, -8, 7, 8, 16, 200])}
        by_onnxruntime(f"m = Cast<to = {kind}>(x)  y = Cast<to = 1>(m)  n = Cast<to = {kind}>(i)  z = Cast<to = 6>(n)", [feed], outputs="y, z")
    by_reference(f"n = BitCast<to = {BFLOAT16}>(x)  m = Neg(n)  y = BitCast<to = 5>(m)", [{"x": np.uint16([0, 1, 0x3F80, 0xFF80])}])


def types_that_follow():
    """CastLike must find the type of a tensor that is float32 in the network, wherever it came from."""
    like = np.ones((2, 2), ml_dtypes.bfloat16)
    feed = {"x": floats(9), "b": like, "f": floats(2, 2), "c": np.array(True)}
    ending = "  n = CastLike(x, like)  y = Cast<to = 1>(n)"
    for body in [
        "t = Transpose(b)  like = MatMul(t, w)",
        "like = Cast<to = 1>(b)",
        "like = Cast<to = 1>(w)",
        "like = Where(c, b, w)",
        f"like = EyeLike<dtype = {BFLOAT16}>(f)",
        "like = EyeLike<dtype = 1>(b)",
        "like = Constant<value = bfloat16[1] {16256}>()",
        "s = Shape(f)  like = ConstantOfShape<value = bfloat16[1] {16256}>(s)",
        "like = If(c) <then_branch = g () => (u) { u = Neg(b) }, else_branch = g () => (v) { v = Identity(w) }>",
        "like = Loop(one, c, b) <body = g (i, go, u) => (on, v) { on = Identity(go)  v = Neg(u) }>",
        "like = local.Twice(b)",
    ]:
        model = model_with(body + ending, feed, {"w": like, "one": np.array(1)})
        model.functions.append(parser.parse_function('<domain: "local", opset_import: ["" : 29]> Twice (a) => (b) { b = Add(a, a) }'))
        is_float = "= 1>" in body
        expected = feed["x"] if is_float else np.float32(feed["x"].astype(ml_dtypes.bfloat16))
        emit(body, model, [(feed, {"y": expected})], **EXACTLY)


def quantizing():
    x = {"x": 40 * floats(4, 6)}
    for kind, saturates in [(E4M3, 0), (E4M3, 1), (18, 1), (E5M2, 1), (20, 0)]:
        constants = {"s": np.float32([0.1, 0.2, 0.5, 1, 2, 3]), "z": np.zeros(6, dtype_of(kind))}
        by_onnxruntime(f"q = QuantizeLinear<saturate = {saturates}>(x, s, z)  y = DequantizeLinear(q, s, z)", [x], constants)
    for kind in [E4M3, FLOAT4, 27, 28]:
        body = f"q = QuantizeLinear<output_dtype = {kind}, block_size = 3>(x, s)  y = DequantizeLinear<block_size = 3>(q, s)"
        by_reference(body, [x], {"s": 5 + np.abs(floats(4, 2))}, outputs="q, y")
    codes = {"x": floats(4, 64).astype(dtype_of(FLOAT4))}
    scales = {"s": np.exp2(random.integers(-9, 9, (4, 2))).astype(dtype_of(E8M0))}
    for to in [1, 10, BFLOAT16]:
        by_reference(f"y = DequantizeLinear<block_size = 32, output_dtype = {to}>(x, s)", [codes], scales)
    by_reference("y = DequantizeLinear(x, s)", [{"x": np.int8([-128, 3, 127])}], {"s": np.array(0.3, ml_dtypes.bfloat16)})

    feed = {"a": floats(2, 2).astype(dtype_of(E4M3)), "s": np.array(1, np.float32), "z": np.array(0, dtype_of(E4M3))}
    refuse("y = QLinearMatMul(a, s, z, a, s, z, s, z)", feed, "unsupported", "8-bit floats")
    refuse(f"n = Cast<to = {FLOAT4}>(s)  y = BitCast<to = 21>(n)", feed, "unsupported", "under 8 bits")
    refuse(f"y = EyeLike<dtype = {E5M2}>(a)", feed, "unsupported", "float8e5m2")
    refuse(f'y = Cast<to = {E8M0}, round_mode = "odd">(s)', feed, "unsupported", "odd")


def storage():
    for kind in [*FLOATS, E8M0]:
        values = np.float32([0.5, 1, 2, 4, 1])
        model = model_with("y = Cast<to = 1>(w)", {})
        model.graph.initializer.append(helper.make_tensor("w", kind, [5], values))
        emit(f"type {kind} in int32_data", model, [({}, {"y": values})])
        model.graph.initializer[0].CopyFrom(TensorProto(name="w", data_type=kind, dims=[2**29 - 4096], raw_data=b"1234"))
        emit(f"type {kind} with too few bytes", model, [({}, {})], error=["invalid-model", "'w'"])


def large_weights():
    """`weightBytes` is what each of the 65,536 weights may take. The expected values are NumPy's, in float64."""
    x, ids = floats(3, 256), np.int64([[5, 255]])

    def run(body, constants, expected, size):
        feed = {"x": x, "ids": ids}
        emit(body, model_with(body, feed, constants), [(feed, {"y": np.float32(expected)})], weightBytes=size)

    trained = floats(256, 256) / 50
    trained[0, 0] = 3e-9
    for w, size in [(trained, 2), (trained * 2.0**30, 2), (np.where(np.eye(256), 1e-20, trained), 4)]:
        w = w.astype(ml_dtypes.bfloat16)
        wide = np.float64(w)
        by_reference("y = Cast<to = 1>(w)", [{}], {"w": w}, EXACTLY)
        if np.abs(wide).max() < 1:
            run("f = Cast<to = 1>(w)  y = MatMul(x, f)", {"w": w}, x @ wide, size)
            run("t = Transpose(w)  f = Cast<to = 1>(t)  y = Gemm<beta = 2.0>(x, f, x)", {"w": w}, x @ wide.T + 2 * x, size)
        run("e = Gather(w, ids)  y = Cast<to = 1>(e)", {"w": w}, wide[ids], size)
    run(f"n = Cast<to = {BFLOAT16}>(w)  f = Cast<to = 1>(n)  y = MatMul(x, f)", {"w": trained}, x @ np.float64(trained.astype(ml_dtypes.bfloat16)), 2)
    s = np.abs(floats(256)) / 999 + np.float32(1e-3)
    wide = np.float64((trained / s).astype(dtype_of(E4M3))) * s
    run(f"q = QuantizeLinear<output_dtype = {E4M3}>(w, s)  d = DequantizeLinear(q, s)  y = MatMul(x, d)", {"w": trained, "s": s}, x @ wide, 2)
    w = (30 * floats(256, 256)).astype(dtype_of(E4M3))
    for s, axis, size in [(np.array(0.01, np.float32), 1, 2), (floats(256) / 99, 1, 2), (floats(256) / 99, 0, 4)]:
        wide = np.float64(w) * (s[:, None] if axis == 0 else s)
        run(f"d = DequantizeLinear<axis = {axis}>(w, s)  y = MatMul(x, d)", {"w": w, "s": s}, x @ wide, size)
        run(f"d = DequantizeLinear<axis = {axis}>(w, s)  y = Gather(d, ids)", {"w": w, "s": s}, wide[ids], 4 if s.ndim and axis else 2)


def external_data():
    w = floats(3).astype(ml_dtypes.bfloat16)
    model = model_with("y = Cast<to = 1>(w)", {}, {"w": w})
    stored = model.graph.initializer[0]
    data, stored.data_location = list(stored.raw_data), TensorProto.EXTERNAL
    stored.ClearField("raw_data")
    stored.external_data.add(key="location", value="w.bin")
    emit("external bfloat16", model, [({}, {"y": np.float32(w)})], externalData=data)


for group in [casts, types_that_follow, quantizing, storage, large_weights, external_data]:
    group()
