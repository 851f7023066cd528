"""Packed weights, experts and the rarer forms of attention. onnxruntime gives the expected values."""

import itertools

import numpy as np
from cases import emit, floats, model_for, random
from onnx import TensorProto, numpy_helper
from reference import check, results_of


def octets(*shape):
    return random.integers(0, 256, shape, np.uint8)


class Packed:
    """Random integers of one of ONNX's types of under 8 bits."""

    def __init__(self, kind, *shape):
        self.kind, self.shape = kind, shape

    def tensor(self, name):
        count = -(-int(np.prod(self.shape)) * int(self.kind[-1]) // 8)
        return TensorProto(name=name, data_type=getattr(TensorProto, self.kind), dims=self.shape, raw_data=octets(count).tobytes())


def model_with(body, feed, constants, **settings):
    model = model_for(body, feed, **settings)
    model.graph.initializer.extend(x.tensor(name) if isinstance(x, Packed) else numpy_helper.from_array(x, name) for name, x in constants.items())
    return model


def run(body, feed, constants, *more_feeds, products=None, **settings):
    """`products` is how many BlockMatMul layers the model must have."""
    shapes = {name: (getattr(x, "kind", ""), x.shape) for name, x in constants.items()}
    check(f"{body} with {shapes}", model_with(body, feed, constants, **settings), feed, *more_feeds, products=products)


def embeddings():
    ids = {"ids": np.int64([[1, 5, -1], [0, 6, -7]])}
    for bits, zeros, dtype in itertools.product([2, 4, 8], [False, True], [np.float32, np.float16]):
        constants = {"w": octets(6, 80 * bits // 8), "s": dtype(floats(6, 3))} | ({"z": octets(6, -(-3 * bits // 8))} if zeros else {})
        run(f"y = com.microsoft.GatherBlockQuantized<bits = {bits}, block_size = 32>(w, ids, s{', z' * zeros})", ids, constants, {"ids": np.int64([[3]])}, open={"ids": [0, 1]})
    for kind, shape, axis, along in itertools.product(["INT4", "UINT4"], [(6, 40), (33, 7), (18, 6, 20)], [0, -1], [0, 1]):
        blocks = [-(-size // 16) if i == along else size for i, size in enumerate(shape)]
        constants = {"w": Packed(kind, *shape), "s": floats(*blocks)} | ({"z": Packed(kind, *blocks)} if random.integers(2) else {})
        settings = f"block_size = 16, gather_axis = {axis}, quantize_axis = {along}"
        run(f"y = com.microsoft.GatherBlockQuantized<{settings}>(w, ids, s{', z' * ('z' in constants)})", ids, constants)
    tied = """table = Reshape(w, flat)  e = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, s)
              y = com.microsoft.MatMulNBits<K = 64, N = 9, block_size = 32>(e, w, s)"""
    run(tied, ids, {"w": octets(9, 2, 16), "flat": np.int64([9, 32]), "s": floats(9, 2) / 9}, products=1)


def packed_types():
    x = {"x": floats(3, 40)}
    for kind, zeros in itertools.product(["INT4", "UINT4", "INT2", "UINT2"], [False, True]):
        for product, shape, settings, scales, products in [
            ("y = MatMul(x, d)", (40, 7), "axis = 0, block_size = 16", (3, 7), 1),
            ("y = MatMul(x, d)", (40, 7), "axis = 0, block_size = 128", (1, 7), 1),
            ("y = MatMul(x, d)", (40, 7), "axis = 1", (7,), 1),
            ("y = MatMul(x, d)", (40, 7), "axis = 1", (), 1),
            ("y = Gemm<transB = 1, alpha = 0.5>(x, d, b)", (7, 40), "axis = 1, block_size = 32", (7, 2), 1),
            ("t = Transpose(d) y = MatMul(x, t)", (7, 40), "axis = 0", (7,), 1),
            ("y = MatMul(x, d)", (40, 7), "axis = 0, block_size = 8", (5, 7), 0),
            ("y = MatMul(x, d)", (40, 7), "axis = 1, block_size = 16", (40, 1), 0),
            ("y = MatMul(x, d)", (40, 7), "axis = 0", (40,), 0),
        ]:
            constants = {"w": Packed(kind, *shape), "s": floats(*scales), "b": floats(7)} | ({"z": Packed(kind, *scales)} if zeros else {})
            run(f"d = DequantizeLinear<{settings}>(w, s{', z' * zeros})  {product}", x, constants, products=products, opset=25)
    for kind in ["INT4", "UINT4"]:
        run("q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z)", x, {"s": np.float32(0.125), "z": Packed(kind)})
        run(f"q = QuantizeLinear<output_dtype = {getattr(TensorProto, kind)}>(x, s)  y = DequantizeLinear(q, s)", x, {"s": np.float32(0.125)})
    branch = "g{0} () => (float[3, 7] y{0}) {{ d{0} = DequantizeLinear<axis = 1>(w, s)  y{0} = MatMul(x, d{0}) }}"
    run(f"y = If(c) <then_branch = {branch.format(1)}, else_branch = {branch.format(2)}>", x | {"c": np.array(True)}, {"w": Packed("INT4", 40, 7), "s": floats(7)})


def bitsandbytes():
    for kind, (depth, block, products) in itertools.product([0, 1], [(128, 64, 1), (48, 64, 1), (21, 16, 0)]):
        constants = {"w": octets(-(-5 * depth // 2)), "m": floats(-(-5 * depth // block))}
        body = f"y = com.microsoft.MatMulBnb4<K = {depth}, N = 5, block_size = {block}, quant_type = {kind}>(x, w, m)"
        run(body, {"x": floats(2, 3, depth)}, constants, products=products)


def experts():
    def feeds():
        tokens = [{"x": floats(1, count, 32), "r": floats(count, 5)} for count in [7, 1, 2]]
        tokens[-1]["r"][:] = 0
        return tokens

    swiglu = '"swiglu", swiglu_fusion = 1'
    activations = ['"relu"', '"gelu"', '"silu"', '"identity"', swiglu, f"{swiglu}, swiglu_limit = 1.0, activation_alpha = 1.7, activation_beta = 1.0"]
    for activation, (k, normalized) in itertools.product(activations, [(1, 0), (2, 0), (3, 1)]):
        width = 128 if "swiglu" in activation else 64
        settings = f"k = {k}, normalize_routing_weights = {normalized}, activation_type = {activation}"
        constants = {"w1": floats(5, width, 32) / 6, "b1": floats(5, width), "w2": floats(5, 32, 64) / 8, "b2": floats(5, 32)}
        first, *rest = feeds()
        run(f"y = com.microsoft.MoE<{settings}>(x, r, w1, b1, w2, b2)", first, constants, *rest, open={"x": [1], "r": [0]})
        if "swiglu" not in activation:
            continue
        for bits, block, zeros in [(4, 0, False), (4, 16, False), (4, 32, True), (8, 0, False)]:
            scales = lambda rows, depth: np.abs(floats(5, rows, *([depth // block] if block else []))) / 2**bits / 2
            constants |= {"w1": octets(5, width, 4 * bits), "s1": scales(width, 32), "w2": octets(5, 32, 8 * bits), "s2": scales(32, 64)}
            points = {"z1": octets(5, width, 1), "z2": octets(5, 32, 1)} if zeros else {}
            inputs = "x, r, w1, s1, b1, w2, s2, b2" + ', "", "", "", z1, z2' * zeros
            body = f"y = com.microsoft.QMoE<{settings}, expert_weight_bits = {bits}{f', block_size = {block}' * (block > 0)}>({inputs})"
            run(body, first, constants | points, *rest, open={"x": [1], "r": [0]}, products=10)

    # onnxruntime has the other layouts of SwiGLU only on a GPU, so they are held to the interleaved one.
    feed, gate, up, down = feeds()[0], floats(5, 8, 32) / 6, floats(5, 8, 32) / 6, floats(5, 32, 8)
    body = 'y = com.microsoft.MoE<k = 2, activation_type = "{}", swiglu_fusion = {}>(x, r, w1, "", w2{})'
    woven = np.stack([gate, up], 2).reshape(5, 16, 32)
    expected = results_of(model_with(body.format("swiglu", 1, ""), feed, {"w1": woven, "w2": down}), feed)
    for form, w1 in [(("swiglu", 2, ""), np.concatenate([gate, up], 1)), (("swiglu", 0, ', "", w3'), gate), (("silu", 0, ', "", w3'), gate)]:
        emit(body.format(*form), model_with(body.format(*form), feed, {"w1": w1, "w2": down, "w3": up}), [(feed, expected)])


def grouped_queries():
    turns = 3 * floats(16, 8)
    constants = {"sinks": floats(4), "cos": np.cos(turns), "sin": np.sin(turns)}

    def step(count, lengths, held, brought=None):
        batch, keys = len(lengths), count if brought is None else brought
        feed = {"q": floats(batch, count, 128), "k": floats(batch, keys, 64), "past": floats(batch, 2, held, 32)}
        feed |= {"last": np.int32(lengths) - 1, "total": np.int32(max(lengths))}
        return feed | {"ids": random.integers(0, 9, (batch, count))}

    own = [step(4, [4, 3], 0), step(1, [5, 4], 4), step(2, [7], 5), step(1, [3, 5], 8)]
    shared = [step(1, [5], 5, 0), step(2, [4], 6, 0), step(4, [4, 3], 4, 0)]
    for settings, rest in [
        ("", ""),
        (", causal = 0", ""),
        (", local_window_size = 2", ""),
        (", smooth_softmax = 1", ""),
        (", softcap = 2.0", ', "", "", "", "", sinks'),
        (", do_rotary = 1", ", cos, sin"),
        (", do_rotary = 1", ", cos, sin, ids"),
    ]:
        body = f"y, nk, nv = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2{settings}>(q, k, k, past, past, last, total{rest})"
        for name, (first, *others) in [("own", own), ("shared", shared)]:
            run(f"{body} # {name} keys\n", first, constants, *others, open={"q": [0, 1], "k": [0, 1], "past": [0, 2], "last": [0], "ids": [0, 1]})

    for interleaved in [0, 1]:
        body = f"y = com.microsoft.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 6, interleaved = {interleaved}>(x, ids, cos, sin)"
        run(body, {"x": floats(2, 3, 32), "ids": random.integers(0, 16, (2, 3))}, constants)


for group in [embeddings, packed_types, bitsandbytes, experts, grouped_queries]:
    group()
