"""Cases for the instructions whose results a host may choose, at sizes that fill Arm's tiles and leave a rest.

onnxruntime gives the expected values.
"""

import pathlib
import sys

import numpy as np
from onnx import numpy_helper

sys.path.append(str(pathlib.Path(__file__).parent.parent / "node/onnx"))
from cases import floats, parse, random  # noqa: E402
from reference import check  # noqa: E402


def graph(name, body, feed, **constants):
    inputs = ", ".join(f"float{list(value.shape)} {key}" for key, value in feed.items())
    model = parse(f"g({inputs}) => (y) {{ {body} }}", opset=23)
    model.opset_import.add(domain="com.microsoft", version=1)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), key) for key, value in constants.items())
    check(name, model, feed)


def float_products():
    windows = [
        ((1, 19, 5, 21), (21, 19, 1, 1), "pads = [0, 0, 0, 0]"),
        ((1, 3, 11, 37), (10, 3, 3, 3), "pads = [1, 1, 1, 1], strides = [2, 2]"),
        ((1, 32, 13, 19), (32, 32, 3, 3), "pads = [1, 1, 1, 1]"),
        ((1, 12, 9, 19), (12, 1, 5, 5), "pads = [2, 2, 2, 2], group = 12"),
    ]
    for x, w, attributes in windows:
        constants = dict(w=floats(*w) / 16, b=floats(w[0]), slope=floats(w[0], 1, 1))
        graph(f"floats: Conv {w}", f"c = Conv<{attributes}>(x, w, b) y = PRelu(c, slope)", dict(x=floats(*x)), **constants)
    for rows in [1, 19]:
        x, w = floats(rows, 70), floats(70, 37) / 8
        graph(f"floats: {rows} rows by a constant", "y = MatMul(x, w)", dict(x=x), w=w)
        graph(f"floats: {rows} rows by an input", "y = MatMul(x, w)", dict(x=x, w=w))
        graph(f"floats: {rows} rows by pruned weights", "y = MatMul(x, w)", dict(x=x), w=w * (random.random(w.shape) < 0.1))
        halves = "h = Cast<to = 1>(w) y = MatMul(x, h)"
        graph(f"floats: {rows} rows by float16", halves, dict(x=x), w=(floats(70, 1000) / 8).astype(np.float16))


def float_functions():
    x = dict(x=4 * floats(3, 37))
    for kind in ["Exp", "Erf", "Sin", "Tanh", "Sigmoid", "Gelu", "Elu", "HardSwish", "Softmax"]:
        graph(f"floats: {kind}", f"y = {kind}(x)", x)
    graph("floats: LayerNormalization", "y = LayerNormalization(x, s, b)", x, s=floats(37), b=floats(37))


def block_products():
    for bits, rows in [(2, 1), (4, 1), (4, 2), (4, 19), (8, 1), (8, 19)]:
        weights = random.integers(0, 256, (37, 4, 4 * bits), np.uint8)
        constants = dict(w=weights, s=floats(37 * 4) / 2**bits)
        node = f"y = com.microsoft.MatMulNBits<K = 128, N = 37, bits = {bits}, block_size = 32, accuracy_level = %d>(x, w, s)"
        graph(f"blocks: {bits} bits, {rows} rows", node % 0, dict(x=floats(rows, 128)), **constants)
        # Level 4 may round each block of the input to steps of its largest magnitude, which changes none of these.
        ends = (random.integers(-1, 2, (rows, 4, 32)) * floats(rows, 4, 1)).astype(np.float32)
        graph(f"blocks: {bits} bits, {rows} rounded rows", node % 4, dict(x=ends.reshape(rows, 128)), **constants)


def attention():
    for queries, keys in [(1, 45), (21, 21)]:
        feed = dict(q=floats(1, 4, queries, 24), k=floats(1, 2, keys, 24), v=floats(1, 2, keys, 24))
        graph(f"attention: {queries} causal queries", f"y = Attention<is_causal = {int(queries > 1)}>(q, k, v)", feed)
        mask = np.where(random.random((queries, keys)) < 0.3, -np.inf, floats(queries, keys)).astype(np.float32)
        graph(f"attention: {queries} masked queries", "y = Attention(q, k, v, mask)", {**feed, "mask": mask})


def special_values():
    """x86 and Arm give a new NaN opposite signs, and their own minimum, maximum and conversion treat one differently."""
    special = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0, -0.0, 1.5, -2.5, 1e30])
    pairs = dict(a=np.repeat(special, len(special)), b=np.tile(special, len(special)))
    bodies = [f"y = {kind}(a, b)" for kind in ["Min", "Max", "Div", "Less", "Equal"]]
    bodies.append("less = Less(a, b) y = Where(less, a, b)")
    # The difference of two infinities is a NaN of the host's own.
    unary = ["Relu", "LeakyRelu", "Sqrt", "Log", "Exp", "Tanh", "Floor", "Round", "IsNaN", "Cast<to = 10>"]
    bodies += [f"d = Sub(a, b) y = {kind}(d)" for kind in unary]
    for body in bodies:
        graph(f"special values: {body}", body, pairs)
    x = floats(19, 24)
    x[3, 5], x[17, 0] = np.nan, np.inf
    graph("special values: a product keeps them to their rows", "y = MatMul(x, w)", dict(x=x), w=floats(24, 13))
    huge = dict(x=np.float32([np.inf, -np.inf, 1e9, -1e9, 0.5, 1.5, -2.5, 127.5, -128.5]))
    for zero in [np.int8(0), np.uint8(100)]:
        graph(f"special values: quantizing to {zero.dtype}", "y = QuantizeLinear(x, s, z)", huge, s=np.float32(1), z=zero)


for group in [float_products, float_functions, block_products, attention, special_values]:
    group()
