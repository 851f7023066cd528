"""Arm NN's layers, by their tags in the file. NumPy gives the expected values from each one's formula."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from writer import Connection, Graph, Shared, byte, info, tensor

random = np.random.default_rng(3)
NHWC, NCHW = byte(0), byte(1)


def floats(*shape):
    return random.normal(size=shape).astype(np.float32)


def ints(values):
    return np.array(values, np.int32)


def single(name, tag, inputs, result, *fields):
    g = Graph()
    results = result if isinstance(result, list) else [result]
    results = [each.astype(np.float32) if each.dtype == np.float64 else each for each in results]
    g.expect(tag, [g.input(each) for each in inputs], results, *fields).check(name)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def elementwise():
    x, y = floats(2, 3), floats(3)
    p = np.abs(x)
    activations = [sigmoid(x), 0.7 * np.tanh(-0.3 * x), 0.7 * x - 0.3, x.clip(0), x.clip(-0.3, 0.7), np.log1p(np.exp(x))]
    for number, result in enumerate([*activations, np.where(x > 0, x, 0.7 * x), p]):
        single(f"activation {number}", 1, [x], result, (byte(number), 0.7, -0.3))
    binary = [p + y, p / y, np.maximum(p, y), np.minimum(p, y), p * y, p - y, (p - y) ** 2, p**y, p // y]
    for number, result in enumerate(binary):
        single(f"binary {number}", 70, [p, y], result, (byte(number),))
    for number, result in {0: p, 1: p**-0.5, 2: p**0.5, 3: np.exp(p), 4: -p, 6: np.log(p), 7: np.sin(p), 8: np.ceil(p)}.items():
        single(f"unary {number}", 55, [p], result, (byte(number),))
    a, b = ints([1, 2, 3]), ints([2])
    for number, result in enumerate([a == b, a > b, a >= b, a < b, a <= b, a != b]):
        single(f"comparison {number}", 53, [a, b], result, (byte(number),))
    single("or", 60, [x > 0, y > 0], (x > 0) | (y > 0), (byte(1),))
    single("cast", 62, [x * 9], (x * 9).astype(np.int32))
    single("float16", 47, [x.astype(np.float16)], p.astype(np.float16))
    single("product", 61, [x], x.prod(1, keepdims=True), (True, [1], byte(4)))
    single("mean of all", 30, [x], x.mean().reshape(1), ())
    single("softmax", 15, [x], np.exp(2 * x) / np.exp(2 * x).sum(0), (2.0, 0))


def moves():
    x = floats(2, 3, 4)
    single("permute", 12, [x], x.transpose(2, 0, 1), ([1, 2, 0],))
    single("transpose", 56, [x], x.transpose(1, 2, 0), ([1, 2, 0],))
    single("tile", 72, [x], np.tile(x, (2, 1, 3)), ([2, 1, 3],))
    single("reverse", 71, [x, ints([0, -1])], x[::-1, :, ::-1])
    single("shape", 63, [x], ints(x.shape))
    single("shuffle", 65, [x], x[:, :, [0, 2, 1, 3]], (2, 2))
    single("reflect", 22, [x], np.pad(x, [(0, 0), (2, 1), (0, 3)], "reflect"), ([0, 0, 2, 1, 0, 3], None, byte(1)))
    single("gather", 68, [x, ints([[1, 2], [0, 1]])], x[[1, 0], [2, 1]])
    single("scatter", 73, [x, ints([[1]]), x[:1]], np.stack([x[0], x[1] - x[0]]), (byte(2),))
    corners = (None, None, None, [([0, 0, 0],), ([0, 0, 2],), ([0, 1, 2],)])
    parts = [x[:, :, :2], x[:, :1, 2:], x[:, 1:, 2:]]
    single("split into boxes", 33, [x], parts, (corners, [(list(part.shape),) for part in parts]))
    single("join boxes", 41, parts, x, corners)
    single("concat", 41, [x, -x], np.concatenate([x, -x], 2), (1, None, None, [([0, 0, 0],), ([0, 0, 4],)]))


def products():
    x, w, bias = floats(1, 5, 6, 3), floats(4, 2, 3, 3), floats(4)
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 1), (2, 0), (0, 0)]), (2, 3), (1, 2))[:, :, ::2]
    fields = (2, 0, 0, 1, 2, 1, None, None)
    y = np.einsum("nhwcij,oijc->nhwo", windows, w) + bias
    first = lambda array: array.transpose(0, 3, 1, 2)
    single("convolution", 6, [x, w, bias], y, (*fields, True, NHWC))
    single("old convolution", 6, [first(x)], first(y), (*fields, True), tensor(first(w)), tensor(bias))
    old = floats(2, 3, 2, 3)
    y = np.einsum("nhwcij,mcij->nhwcm", windows, old).reshape(1, 5, 3, 6)
    g = Graph(None)
    g.expect(7, [g.input(x)], [y], (*fields, False, NHWC), tensor(old)).check("old depthwise")
    g = Graph()
    weights = g.constant(old.transpose(2, 3, 1, 0).reshape(1, 2, 3, 6))
    g.expect(7, [g.input(x), weights], [y], (*fields, False, NHWC)).check("depthwise")

    x, w = floats(1, 3, 4, 5, 2), floats(2, 3, 1, 2, 3)
    windows = sliding_window_view(x, (2, 3, 1), (1, 2, 3))[:, :, :, ::2]
    single("convolution 3d", 66, [x, w], np.einsum("ndhwcijk,ijkco->ndhwo", windows, w), (*[0] * 6, 2, 1, 1))
    single("pooling 3d", 67, [x], np.sqrt((windows**2).mean((5, 6, 7))), (byte(2), *[0] * 6, 1, 3, 2, 2, 1, 1))

    a, b = floats(2, 4, 4), floats(3, 4)
    single("matmul", 69, [a, b], a @ b.T, (False, True))
    single("adjoint", 69, [a, b.T], np.linalg.inv(a) * np.linalg.det(a)[:, None, None] @ b.T, (False, False, True))
    a, b = floats(1, 2, 3, 2), floats(1, 3, 4, 2)
    single("matmul NHWC", 69, [a, b], np.einsum("nikc,nkjc->nijc", a, b), (*[False] * 4, NHWC, NHWC))

    x, w = random.integers(-128, 128, (2, 8), np.int8), random.integers(-127, 128, (3, 8), np.int8)
    scales, bias = np.array([0.011, 0.023, 0.017], np.float32), ints([900, -700, 5])
    y = (np.rint(((x - 3.0) @ w.T + bias) * 0.05 * scales / 0.31) - 4).clip(-128, 127).astype(np.int8)
    g = Graph()
    operands = [g.input(x, 0.05, 3), g.constant(w, None, None, scales), g.constant(bias, None, None, scales * 0.05)]
    g.expect(8, operands, [y], (True, True), quantization=(0.31, -4)).check("per-axis weights")


def lstm():
    x, hidden, cell = floats(2, 4, 3), floats(2, 5), floats(2, 5)
    w, r, bias = floats(3, 5, 3), floats(3, 5, 5), floats(3, 5)
    h, c, history = hidden, cell, []
    for step in range(4):
        forget, candidate, output = (x[:, step] @ w[k].T + h @ r[k].T + bias[k] for k in range(3))
        c = (sigmoid(forget) * c + (1 - sigmoid(forget)) * np.tanh(candidate)).clip(-0.8, 0.8)
        h = sigmoid(output) * np.tanh(c)
        history.append((h, c))
    tensors = tuple(tensor(each) for each in [*w, *r, *bias])
    single("sequence", 64, [x, hidden, cell], [h, c, np.stack([h for h, _ in history], 1)], (4, 0.8), tensors)
    h, c = history[0]
    single("lstm", 35, [x[:, 0], hidden, cell], [np.zeros((2, 15)), h, c, h], (4, 0.8), tensors)


def faults():
    x = floats(2, 3)
    for tag, fields, code, word in [
        (54, [], "unsupported", "StandIn"),
        (99, [], "unsupported", "99"),
        (1, [], "invalid-model", "missing"),
        (1, [(byte(40),)], "unsupported", "40"),
        (21, [(False, True)], "unsupported", "local contrast"),
        (56, [([1, 0],)], "invalid-model", "declared"),
        (49, [([1, 1], [2, 3])], "invalid-model", "outside"),
    ]:
        g = Graph()
        g.expect(tag, [g.input(x)], [x], *fields).refuse(code, word)
    for source, word in [((100, 0), "cycle"), ((5, 0), "no layer 5")]:
        Graph().expect(47, [Connection(source)], [x]).refuse("invalid-model", word)
    Graph().expect(5, [], [x], (info(x), *tensor(x[0])[1:])).refuse("invalid-model", "12 bytes")
    g = Graph()
    g.expect(38, [g.input(x.astype(np.int8), 0.0)], [x]).refuse("invalid-model", "'Input100'", "scale")


def sharing():
    x, large = floats(1), np.zeros(2**15, np.float32)
    for outputs, value, name in [
        (info(large), Shared(tensor(large)), ""),
        (info(x), tensor(x), Shared("n" * large.nbytes)),
        (Shared(info(x, None, None, large)), tensor(x), ""),
    ]:
        g = Graph()
        for _ in range(600):
            g.layer(5, [], [outputs], value, name=name)
        g.refuse("limit-exceeded", "shared data")


for group in [elementwise, moves, products, lstm, faults, sharing]:
    group()
