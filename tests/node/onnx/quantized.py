"""Quantized ONNX operators. onnxruntime gives the expected values."""

import itertools

import numpy as np
import onnxruntime
from cases import emit
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(4)
random = np.random.default_rng(6)
TYPES = [np.uint8, np.int8]
PAIRS = list(itertools.product(TYPES, TYPES))
ENDS = [(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]
f32 = np.float32


def floats(*shape):
    return random.standard_normal(shape).astype(f32)


def scales(*shape):
    return random.uniform(0.005, 0.015, shape).astype(f32)


def integers(dtype, *shape, end=0):
    limits = np.iinfo(dtype)
    if end:
        return np.full(shape, limits.max if end > 0 else limits.min, dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def middle(dtype, offset=0):
    return np.array(offset + (128 if dtype == np.uint8 else 0), dtype)


def zero_point(dtype, end):
    """At the other extreme from the values."""
    return integers(dtype, end=-end) if end else middle(dtype, -7)


class Graph:
    """An operand is the name of a tensor, None, or a constant."""

    def __init__(self):
        self.nodes, self.constants, self.feed = [], [], {}

    def input(self, array):
        name = f"x{len(self.feed)}"
        self.feed[name] = array
        return name

    def name_of(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        self.constants.append(numpy_helper.from_array(np.asarray(operand), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __call__(self, kind, *operands, outputs=1, **attributes):
        names = [f"y{len(self.nodes)}_{i}" for i in range(outputs)]
        domain, _, kind = kind.rpartition(".")
        inputs = [self.name_of(each) for each in operands]
        self.nodes.append(helper.make_node(kind, inputs, names, domain=domain and "com.microsoft", **attributes))
        return names[0] if outputs == 1 else names

    def round(self, real, scale, zero):
        return self("DequantizeLinear", self("QuantizeLinear", real, f32(scale), zero), f32(scale), zero)

    def model(self):
        """The last node's outputs are the model's."""
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.feed.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.nodes[-1].output]
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def run(self):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Without this, its own products saturate on x86.
        options.add_session_config_entry("session.x64quantprecision", "1")
        return onnxruntime.InferenceSession(self.model().SerializeToString(), options).run(None, self.feed)

    def check(self, name, same_as=None, exact=True, **details):
        outputs = dict(zip(self.nodes[-1].output, (same_as or self).run()))
        emit(name, self.model(), [(self.feed, outputs)], exact=exact, **details)


def products():
    """onnxruntime lacks some pairings and saturates in others, so each is held to its float operator."""
    shapes = [
        ("Conv", (1, 20, 5, 6), (9, 20, 3, 3), dict(pads=[1, 1, 1, 1])),
        ("Conv", (1, 8, 6, 6), (8, 1, 3, 3), dict(pads=[1, 0, 1, 0], group=8)),
        ("MatMul", (2, 3, 250), (250, 11), {}),
    ]
    for (a, b), (x_end, w_end), (kind, x_shape, w_shape, window) in itertools.product(PAIRS, ENDS, shapes):
        axis = 0 if kind == "Conv" else 1
        outputs = w_shape[axis]
        depth = np.prod(w_shape) / outputs
        x, x_scale, x_zero = integers(a, *x_shape, end=x_end), f32(0.02), zero_point(a, x_end)
        w, w_scale = integers(b, *w_shape, end=w_end), scales(outputs)
        w_zero = np.full(outputs, zero_point(b, w_end)) if w_end else integers(b, outputs)
        y_scale, y_zero = f32(depth / 6 if x_end else depth**0.5 / 20), middle(a, 3)
        bias = [random.integers(-5000, 5000, outputs).astype(np.int32)] * (kind == "Conv")
        title = f"{np.dtype(a)} by {np.dtype(b)} {w_shape} extremes {x_end} {w_end}"

        def dequantized(g, x_scale, w_scale):
            return [g("DequantizeLinear", g.input(x), x_scale, x_zero), g("DequantizeLinear", w, w_scale, w_zero, axis=axis)]

        qdq = Graph()
        operands = dequantized(qdq, x_scale, w_scale) + [qdq("DequantizeLinear", each, x_scale * w_scale, axis=0) for each in bias]
        qdq("QuantizeLinear", qdq(kind, *operands, **window), y_scale, y_zero)
        qdq.check(f"QDQ {kind} {title}", product=kind if "group" not in window else None)

        g = Graph()
        g(f"QLinear{kind}", g.input(x), x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias, **window)
        g.check(f"QLinear{kind} {title}", qdq)

        sums = Graph()
        sums("Cast", sums(kind, *dequantized(sums, f32(1), np.ones(outputs, f32)), **window), to=6)
        g = Graph()
        g(f"{kind}Integer", g.input(x), w, x_zero, w_zero, **window)
        g.check(f"{kind}Integer {title}", sums, steps=0)


def qdq_graphs():
    for dtype in TYPES + [np.int16, np.uint16]:
        narrow = dtype in TYPES
        step = 1 / 29 if narrow else 1 / 7000
        zero = middle(dtype, -9) if dtype != np.uint16 else np.array(30000, dtype)

        def check(name, body, scale=step * 1.3):
            g = Graph()
            g("QuantizeLinear", body(g, g.round(g.input(floats(1, 8, 6, 6)), step, zero)), f32(scale), zero)
            g.check(f"QDQ {name} {np.dtype(dtype)}", exact=narrow)

        def shuffle(g, x):
            parts = [g.round(each, step, zero) for each in g("Split", x, outputs=2, axis=1, num_outputs=2)]
            x = g.round(g("Concat", g.round(g("Relu", parts[1]), step / 2, zero), parts[0], axis=1), step, zero)
            x = g.round(g("Reshape", x, [1, 2, 4, 6, 6]), step, zero)
            return g("Gather", g.round(g("Transpose", x, perm=[0, 2, 1, 3, 4]), step, zero), np.int64(1), axis=2)

        weights = lambda g, *shape: g("DequantizeLinear", integers(np.int8, *shape), f32(0.002), np.int8(0))
        check("shuffle", shuffle)
        check("Sigmoid", lambda g, x: g("Sigmoid", x), step / 8)
        check("SiLU", lambda g, x: g("Mul", x, g("Sigmoid", x)))
        check("Clip", lambda g, x: g("Clip", x, f32(-0.7), f32(1.1)))
        check("Softmax", lambda g, x: g("Softmax", x, axis=1), step / 8)
        check("Add", lambda g, x: g("Add", x, g.round(floats(8, 1, 1), step / 3, zero)))
        check("GlobalAveragePool", lambda g, x: g("GlobalAveragePool", x), step / 4)
        check("AveragePool", lambda g, x: g("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4), step)
        check("MatMul of activations", lambda g, x: g("MatMul", x, x), step * 3)
        check("Conv with a float bias", lambda g, x: g("Conv", x, weights(g, 4, 8, 1, 1), floats(4)))
        check("Conv with trained steps", lambda g, x: g("Conv", x, g.round(floats(4, 8, 1, 1), 0.02, np.int8(0))), step * 3)
        check("ConvTranspose", lambda g, x: g("ConvTranspose", x, weights(g, 8, 4, 2, 2), strides=[2, 2]))
        check("Gemm", lambda g, x: g("Gemm", g("Flatten", x), weights(g, 5, 288), transB=1), step * 3)

    for axis in [0, 1]:
        g = Graph()
        count = (40, 8)[axis]
        table = g("DequantizeLinear", integers(np.uint8, 40, 8), scales(count), integers(np.uint8, count), axis=axis)
        g("Gather", table, g.input(np.array([[3, 39], [0, 7]])))
        g.check(f"an embedding with scales along axis {axis}")


def microsoft_operators():
    for dtype in TYPES:
        operand = lambda g, *shape: [g.input(integers(dtype, *shape)), scales() * 3, middle(dtype, 11)]
        result = [f32(0.03), middle(dtype, -5)]

        def check(kind, operands, **attributes):
            g = Graph()
            g(f"ms.{kind}", *operands(g), **attributes)
            g.check(f"{kind} {np.dtype(dtype)} {attributes}")

        unary = lambda g: operand(g, 2, 6, 5, 4) + result
        for kind in ["QLinearAdd", "QLinearMul"]:
            check(kind, lambda g: operand(g, 3, 7) + operand(g, 7) + result)
        check("QLinearSigmoid", unary)
        check("QLinearLeakyRelu", unary, alpha=0.3)
        for last in [0, 1]:
            check("QLinearAveragePool", unary, kernel_shape=[3, 2], channels_last=last)
            check("QLinearGlobalAveragePool", unary, channels_last=last)
        for opset in [11, 13]:
            check("QLinearSoftmax", lambda g: operand(g, 2, 6, 5) + [f32(1 / 256), middle(dtype, -128)], axis=1, opset=opset)
        check("QLinearConcat", lambda g: result + operand(g, 2, 3) + operand(g, 2, 5), axis=1)
        check("QLinearWhere", lambda g: [g.input(floats(3, 4) > 0)] + operand(g, 3, 4) + operand(g, 3, 4) + result)
        weights = [integers(dtype, 5, 30), scales(5), np.full(5, middle(dtype)), np.arange(5, dtype=np.int32) * 99]
        check("QGemm", lambda g: operand(g, 4, 30) + weights + [f32(0.2), middle(dtype)], transB=1)
        check("QGemm", lambda g: operand(g, 30, 4) + weights, transA=1, transB=1, alpha=0.5)

        # Seven bits keep onnxruntime's own sums from saturating.
        w, w_scale, w_zero = integers(dtype, 40, 9) // 2, scales(9), middle(dtype)
        check("DynamicQuantizeMatMul", lambda g: [g.input(floats(2, 3, 40)), w, w_scale, w_zero, floats(9)])
        check("MatMulIntegerToFloat", lambda g: [g.input(integers(np.uint8, 3, 40)), w, scales(), w_scale, np.uint8(9), w_zero])

        g = Graph()
        g("MaxPool", g("QuantizeLinear", g.input(floats(1, 3, 5, 5)), *result), kernel_shape=[3, 3], pads=[1] * 4)
        g.check(f"MaxPool {np.dtype(dtype)}", steps=0)


def negative_scales():
    """Each operator is held to its float one between onnxruntime's DequantizeLinear and QuantizeLinear."""
    for dtype, (first, second, last) in zip(TYPES * 2, [(-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, -1)]):
        x = [integers(dtype, 1, 4, 5, 5), f32(0.03 * first), middle(dtype, 11)]
        other = [integers(dtype, 1, 4, 5, 5), f32(0.02 * second), middle(dtype, -3)]
        mixed = scales(3) * f32([second, first, second])
        filters, matrix = ([integers(np.int8, *shape), mixed, np.int8([0, 0, 0])] for shape in [(3, 4, 3, 3), (5, 3)])
        bias = [np.int32([900, -4000, 70]), x[1] * mixed]

        def check(kind, plain, *operands, axis=0, step=0.05, after=(), **attributes):
            result = [f32(step * last), middle(dtype, -5)]
            qdq = Graph()
            reals = [qdq("DequantizeLinear", qdq.input(x[0]), *x[1:])]
            reals += [qdq("DequantizeLinear", *each, axis=axis) for each in [*operands, *after]]
            qdq("QuantizeLinear", qdq(plain, *reals, **attributes), *result)
            qdq.check(f"QDQ {plain} with the signs {first} {second} {last}", exact=False)
            if kind:
                g = Graph()
                g(kind, g.input(x[0]), *x[1:], *itertools.chain(*operands), *result, *(each[0] for each in after), **attributes)
                g.check(f"{kind} with the signs {first} {second} {last}", qdq, exact=False)

        check("QLinearConv", "Conv", filters, after=[bias], step=0.2, pads=[1] * 4)
        check("QLinearMatMul", "MatMul", matrix, axis=1)
        check("ms.QLinearAdd", "Add", other)
        check("ms.QLinearMul", "Mul", other)
        check("ms.QLinearSigmoid", "Sigmoid", step=0.01)
        check("ms.QLinearLeakyRelu", "LeakyRelu", alpha=0.3)
        check("ms.QLinearAveragePool", "AveragePool", kernel_shape=[3, 2])
        check("ms.QLinearGlobalAveragePool", "GlobalAveragePool", step=0.01)
        check(None, "MaxPool", kernel_shape=[2, 2], step=0.03)
        check(None, "Relu", step=0.03)
        check(None, "Softmax", step=0.01)

        w = [integers(np.int8, 5, 3) // 2, mixed, np.int8([0, 0, 0])]
        rows = integers(np.uint8, 4, 5)
        for kind, operands in [
            ("QGemm", lambda g: [g.input(rows), x[1], np.uint8(9), *w, bias[0]]),
            ("DynamicQuantizeMatMul", lambda g: [g.input(floats(4, 5)), *w]),
            ("MatMulIntegerToFloat", lambda g: [g.input(rows), w[0], x[1], mixed, np.uint8(9), w[2]]),
        ]:
            g = Graph()
            g(f"ms.{kind}", *operands(g))
            g.check(f"{kind} with the signs {first} {second}", exact=False)


def dynamic_quantization():
    # In the last, both ends round outwards, so the greatest value is clamped.
    for x in [floats(3, 40), abs(floats(3, 40)), -abs(floats(3, 40)), np.zeros((3, 40), f32), np.sign(floats(3, 40)) * f32(127.5)]:
        g = Graph()
        g("DynamicQuantizeLinear", g.input(x), outputs=3)
        g.check("DynamicQuantizeLinear", steps=0)
        g = Graph()
        q, scale, zero = g("DynamicQuantizeLinear", g.input(x), outputs=3)
        sums = g("MatMulInteger", q, integers(np.int8, 40, 9) // 2, zero, np.zeros(9, np.int8))
        g("Mul", g("Cast", sums, to=1), g("Mul", scale, scales(9)))
        g.check("a dynamically quantized MatMul", product="MatMul")


def recurrent():
    """onnxruntime also rounds the cell's inputs, so this is held to its float LSTM."""
    x, bias = floats(4, 2, 5), floats(2, 24)
    w, r = [(integers(np.uint8, 2, depth, 12), scales(2, 12), np.full((2, 12), 120, np.uint8)) for depth in [5, 3]]
    real = [((q.astype(f32) - zero[:, None]) * scale[:, None]).transpose(0, 2, 1) for q, scale, zero in [w, r]]
    plain, g = Graph(), Graph()
    attributes = dict(hidden_size=3, direction="bidirectional")
    plain("LSTM", plain.input(x), *real, bias, **attributes)
    g("ms.DynamicQuantizeLSTM", g.input(x), w[0], r[0], bias, *[None] * 4, *w[1:], *r[1:], **attributes)
    g.check("DynamicQuantizeLSTM", plain, exact=False)
    assert np.allclose(g.run()[0], plain.run()[0], atol=0.1)


def packed_weights():
    for bits, block, depth, zeros in itertools.product([4, 8], [16, 32, 128], [96, 130], [None, "packed", "float"]):
        if bits == 8 and zeros == "float":
            continue
        blocks = -(-depth // block)
        zero = {"packed": integers(np.uint8, 7 * -(-blocks * bits // 8)), "float": floats(7 * blocks) + 8}.get(zeros)
        g = Graph()
        operands = [integers(np.uint8, 7, blocks, block * bits // 8), floats(7 * blocks) / 50, zero, None, floats(7)]
        g("ms.MatMulNBits", g.input(floats(1, 3, depth)), *operands, K=depth, N=7, bits=bits, block_size=block)
        g.check(f"MatMulNBits {bits} {block} {depth} {zeros}", exact=False)


def bad_parameters():
    for scale in [0, -np.inf, np.inf, np.nan]:
        g = Graph()
        g("DequantizeLinear", g.input(integers(np.int8, 3)), f32(scale))
        emit(f"DequantizeLinear by {scale}", g.model(), [], words=["tensor 'x0'", "scale"])
        g = Graph()
        g("QuantizeLinear", g.input(floats(3)), f32(scale))
        emit(f"QuantizeLinear by {scale}", g.model(), [], words=["tensor 'y0_0'", "scale"])
    for scale in [0, -np.inf, np.inf, np.nan]:
        g = Graph()
        one = [f32(1), np.uint8(0)]
        g("QLinearMatMul", g.input(integers(np.uint8, 1, 3)), *one, integers(np.uint8, 3, 2), f32(scale), one[1], *one)
        emit(f"QLinearMatMul by {scale}", g.model(), [], words=["tensor 'c2'", "scale"])
    g = Graph()
    g("DequantizeLinear", g.input(integers(np.int8, 3)), f32(1), np.uint8(200))
    emit("a zero point of a wider range", g.model(), [], words=["tensor 'x0'", "zero point 200"])
    g.constants[1].ClearField("raw_data")
    g.constants[1].int32_data.append(300)
    emit("a zero point that its own type can't hold", g.model(), [], words=["tensor 'c1'", "300"])


for group in [products, qdq_graphs, microsoft_operators, dynamic_quantization, recurrent, packed_weights, negative_scales, bad_parameters]:
    group()
