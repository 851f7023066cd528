"""The operators of opsets 27 to 29, and Det, in what the standard's own cases leave out.

onnxruntime gives the expected values where it has the operator, and ONNX's reference otherwise.
"""

import itertools

import numpy as np
from cases import floats, random
from newest_opset import by_onnxruntime, by_reference, refuse
from onnx import helper


def unit_rows(batch, steps, heads, width):
    x = floats(batch, steps, heads, width)
    return (x / np.linalg.norm(x, axis=-1, keepdims=True)).reshape(batch, steps, heads * width)


def linear_attention():
    def feed(steps, queries, keys, values, rule, decays=1):
        gate = {"g": -np.abs(floats(2, steps, values * decays))} if "gated" in rule else {}
        rate = {"b": np.float32(random.random((2, steps, values)))} if "delta" in rule else {}
        heads = {"q": unit_rows(2, steps, queries, 8), "k": unit_rows(2, steps, keys, 8), "v": floats(2, steps, values * 5)}
        return heads | {"s": floats(2, values, 8, 5)} | gate | rate

    for rule, (queries, keys, values, decays) in itertools.product(
        ["linear", "gated", "delta", "gated_delta"], [(2, 2, 2, 1), (4, 2, 2, 8), (2, 2, 6, 1)]
    ):
        feeds = [feed(steps, queries, keys, values, rule, decays) for steps in [37, 1, 1, 2]]
        inputs = "q, k, v, s, " + ("g" if "gated" in rule else '""') + (", b" if "delta" in rule else "")
        open = {name: [0, 1] for name in feeds[0] if name != "s"}
        settings = f'update_rule = "{rule}", q_num_heads = {queries}'
        by_onnxruntime(f"y, t = com.microsoft.LinearAttention<{settings}, kv_num_heads = {values}>({inputs})", feeds, open=open, outputs="y, t")
        settings += f", kv_num_heads = {keys}, v_num_heads = {values if values > keys else 0}"
        feeds.append(feed(0, queries, keys, values, rule, decays))
        for outputs in ["y, t", "y, t, all"] if decays == 1 else ["y, t"]:
            by_reference(f"{outputs} = LinearAttention<{settings}>({inputs})", feeds[1:], open=open, outputs=outputs)

    # A token reaches none before it. A gate may forget all. Keys may all be alike.
    spoiled, forgetful, alike = (feed(20, 2, 2, 2, "gated_delta") for _ in range(3))
    spoiled["v"][:, 5, 0] = np.nan
    forgetful["g"][:, [3, 9]], forgetful["g"][:, 12] = -np.inf, -1e30
    alike["k"][:], alike["b"][:], alike["g"][:] = alike["k"][:, :1], 1, 0
    body = "y, t = LinearAttention<q_num_heads = 2, kv_num_heads = 2>(q, k, v, s, g, b)"
    by_reference(body, [spoiled, forgetful, alike], outputs="y, t")
    plain = feed(3, 2, 2, 2, "linear")
    refuse('y, t = LinearAttention<q_num_heads = 3, kv_num_heads = 2, update_rule = "linear">(q, k, v)', plain, "invalid-model", "heads")
    refuse("y, t = LinearAttention<q_num_heads = 2, kv_num_heads = 2>(q, k, v)", plain, "invalid-model", "input 4")
    refuse("y, t = com.microsoft.LinearAttention<q_num_heads = 2, kv_num_heads = 2, state_window = 2>(q, k, v)", plain, "unsupported", "state_window")


def delta_net():
    for tokens, settings, rows in [
        ((2, 19), 'gate_activation = "softplus", beta_activation = "sigmoid", qk_l2_norm = 1', ()),
        ((2,), 'gate_activation = "sigmoid", beta_activation = "sigmoid", qk_l2_norm = 1, scale = 0.5', (8,)),
        ((6,), "scale = 0.0", ()),
    ]:
        heads = {"q": floats(*tokens, 2, 8) / 4, "k": floats(*tokens, 2, 8) / 4, "v": floats(*tokens, 4, 5)}
        heads["q"][..., 0, :] /= 1000
        gates = {"g": -np.abs(floats(*tokens, 4, *rows)), "b": np.float32(random.random((*tokens, 4))), "s": floats(2, 4, 5, 8)}
        constants, more = ({"a": floats(4), "d": floats(4, *rows)}, ", a, d") if "gate" in settings else ({}, "")
        packed = {"q": np.concatenate([x.reshape(*tokens, -1) for x in heads.values()], -1)}
        for feed, inputs in [(heads, "q, k, v"), (packed, 'q, "", ""')]:
            body = f'y, t = com.microsoft.GatedDeltaNet<{settings}>({inputs}, "", g, b, s{more})'
            by_onnxruntime(body, [feed | gates], constants, outputs="y, t")
    refuse("y, t = com.microsoft.GatedDeltaNet(q, k, v, c)", heads | {"c": np.int32([0, 6])}, "unsupported", "cu_seqlens")


def causal_convolution():
    for dilation, is_last in [(1, 0), (2, 0), (1, 1), (3, 1)]:
        def feed(steps):
            shapes = [(2, length, 3, 4) if is_last else (2, 12, length) for length in [steps, 3 * dilation]]
            return {"x": floats(*shapes[0]), "s": floats(*shapes[1])}

        constants = {"w": floats(12, 1, 4), "b": floats(12)}
        settings = {"open": {"x": [0, 1 if is_last else 2]}, "outputs": "y, t"}
        body = f'y, t = com.microsoft.CausalConvWithState<activation = "silu", dilation = {dilation}, channels_last = {is_last}>(x, w, b, s)'
        by_onnxruntime(body, [feed(11), feed(1), feed(2)], constants, **settings)
        if not is_last:
            by_reference(f"y, t = CausalConvWithState<dilation = {dilation}>(x, w, b, s)", [feed(11), feed(0), feed(1)], constants, **settings)
    feed = {"x": floats(1, 2, 3), "w": floats(2, 1, 3)}
    refuse("y, t = CausalConvWithState<dilation = 2000000000>(x, w)", feed, "limit-exceeded")
    refuse("y, t = CausalConvWithState<dilation = 0>(x, w)", feed, "invalid-model", "dilation")
    refuse("y, t = com.microsoft.CausalConvWithState<ndim = 2>(x, w)", feed, "unsupported", "ndim")


def fused_gates():
    feed = {"a": 4 * floats(2, 3, 4), "b": floats(2, 3, 4)}
    by_onnxruntime("y, z = com.microsoft.LinearAttentionGate(a, d, s, b)", [feed], {"d": floats(4), "s": floats(4)}, outputs="y, z")
    by_onnxruntime("y = com.microsoft.GatedAdd(a, b, g)", [feed | {"g": floats(2, 3, 1)}])
    for settings in ["epsilon = 0.1", 'activation = "sigmoid"']:
        by_onnxruntime(f"y = com.microsoft.GatedRMSNorm<{settings}>(a, s, b)", [feed], {"s": floats(2)}, open={"a": [1], "b": [1]})
    caches = {"c": floats(20, 8), "s": floats(20, 8)}
    for layout, (shape, settings) in itertools.product(
        [0, 1], [((2, 3, 5, 16), "interleaved = 1"), ((2, 5, 48), "num_heads = 2, rotary_embedding_dim = 16")]
    ):
        body = f"y = com.microsoft.MRotaryEmbedding<mrope_section = [4, 3, 1], mrope_layout = {layout}, {settings}>(x, p, c, s)"
        by_onnxruntime(body, [{"x": floats(*shape), "p": random.integers(0, 20, (3, 2, 5))}], caches)


def grouped_products():
    def feed(rows):
        return {"x": floats(rows, 32), "i": random.integers(0, 5, (rows, 2))}

    feeds, open = [feed(9), feed(1), feed(0), feed(9)], {"x": [0], "i": [0]}
    by_reference("y = GroupedMatMul(x, w, i, b)", feeds, {"w": floats(5, 32, 7), "b": floats(5, 7)}, open=open)
    for kind, is_turned, is_blocked in itertools.product([21, 22], [0, 1], [True, False]):
        shape = (5, 7, 32) if is_turned else (5, 32, 7)
        scales = [2 if size == 32 else size for size in shape] if is_blocked else [7]
        narrow = helper.tensor_dtype_to_np_dtype(kind)
        constants = {"w": random.integers(0, 8, shape).astype(narrow), "s": floats(*scales) / 8, "z": random.integers(0, 8, scales).astype(narrow)}
        settings = f"axis = {1 + is_turned}, block_size = 16" if is_blocked else f"axis = {2 - is_turned}"
        body = f"d = DequantizeLinear<{settings}>(w, s, z)  y = GroupedMatMul<transB = {is_turned}>(x, d, i)"
        by_reference(body, feeds[:2], constants, {"products": 5}, open=open)
    blocks = random.integers(0, 256, (5 * 7, 20), np.uint8)
    blocks[:, :4] = np.float16(floats(5 * 7, 2) / 9).view(np.uint8)
    body = 'd = DequantizePacked<format = "gguf:q4_1", shape = [5, 7, 32]>(w)  y = GroupedMatMul<transB = 1>(x, d, i)'
    by_reference(body, feeds, {"w": blocks.ravel()}, {"products": 5}, open=open)
    for index in [5, -1]:
        feed = {"x": floats(1, 3), "i": np.int64([[index]])}
        refuse("y = GroupedMatMul(x, w, i)", feed, "invalid-input", "names no group", constants={"w": floats(5, 3, 2)})


# A block's elements and bytes, and where it has float16 scales.
GGUF_BLOCKS = {
    "q4_0": (32, 18, 0), "q4_1": (32, 20, 0, 2), "q5_0": (32, 22, 0), "q5_1": (32, 24, 0, 2), "q8_0": (32, 34, 0),
    "q8_1": (32, 36, 0), "q2_k": (256, 84, 80, 82), "q3_k": (256, 110, 108), "q4_k": (256, 144, 0, 2),
    "q5_k": (256, 176, 0, 2), "q6_k": (256, 210, 208), "q8_k": (256, 292, 2), "iq4_nl": (32, 18, 0),
    "iq4_xs": (256, 136, 0), "tq1_0": (256, 54, 52), "tq2_0": (256, 66, 64), "mxfp4": (32, 17), "nvfp4": (64, 36),
    "q1_0": (128, 18, 0), "q2_0": (64, 18, 0),
}


def gguf():
    for format, (elements, size, *halves) in GGUF_BLOCKS.items():
        blocks = random.integers(0, 256, (6, size), np.uint8)
        for i, place in enumerate(halves):
            scales = np.float16(floats(6, 1) / 99)
            scales[i] = 0
            blocks[:, place : place + 2] = scales.view(np.uint8)
        if format == "mxfp4":
            blocks[:, 0] = random.integers(116, 122, 6)
        elif format == "nvfp4":
            blocks[:, :4] &= 0x1F
        packed, shape = {"w": blocks.ravel()}, f"shape = [3, {2 * elements}]"
        body = f'y = DequantizePacked<format = "gguf:{format}", {shape}>(w)'
        by_reference(body, [packed], details={"isRelative": True})
        by_reference(body, [{}], packed, {"isRelative": True})
        body = f'd = DequantizePacked<format = "gguf:{format}", {shape}>(w)  y = Gemm<transB = 1>(x, d)  z = Gather(d, i)'
        feed = {"x": floats(4, 2 * elements) / 99, "i": np.int64([[2, -3]])}
        by_reference(body, [feed], packed, {"products": 1}, outputs="y, z")
    table = {"w": random.integers(-8, 8, (5, 8)).astype(helper.tensor_dtype_to_np_dtype(22)), "s": floats(5, 2)}
    by_onnxruntime("d = DequantizeLinear<block_size = 4>(w, s)  y = Gather(d, i)", [{"i": np.int64([4, -2])}], table)
    feed = {"w": np.zeros(18, np.uint8)}
    refuse('y = DequantizePacked<format = "gguf:iq2_xs", shape = [256]>(w)', feed, "unsupported", "iq2_xs")
    refuse('y = DequantizePacked<format = "gguf:q4_0", shape = [2, 32]>(w)', feed, "invalid-model", "[36]")
    refuse('y = DequantizePacked<format = "gguf:q4_0", shape = [2000000000, 32]>(w)', feed, "limit-exceeded")


def bit_packing():
    groupings = [(f"bits = {bits}", 2**bits) for bits in range(1, 9)]
    groupings += [(f"radix = {radix}, group_size = {size}", radix) for radix, size in [(3, 5), (5, 3), (3, 39), (2, 62), (256, 7), (7, 11)]]
    for (settings, radix), word in itertools.product(groupings, [2, 12]):
        body = f"w = Pack<{settings}, axis = 0, output_type = {word}>(x)  y = Unpack<{settings}, axis = 0>(w, n)"
        by_reference(body, [{"x": random.integers(0, radix, (131, 2)).astype(np.uint8)}], {"n": np.array(131)}, outputs="w, y")
    feed = {"x": np.zeros(3, np.uint8)}
    refuse("y = Pack<radix = 2, group_size = 4000000000>(x)", feed, "invalid-model", "63 bits")
    refuse("y = Unpack<bits = 3>(x, n)", feed, "invalid-model", constants={"n": np.array(9)})


def mathematics():
    sizes = np.geomspace(1e-30, 80, 200)
    for operator, dtype in itertools.product(["Expm1", "Log1p"], [np.float32, np.float64]):
        by_reference(f"y = {operator}(x)", [{"x": dtype([*sizes, *-sizes])}], details={"isRelative": True})
    lines = [{"x": 60 * floats(2, length, 3)} for length in [70, 1, 17, 0]]
    by_reference("y = LogCumSumExp<axis = 1>(x)", lines, open={"x": [1]})
    sure = floats(5, 4501) - 28
    sure[:, 7] = 0
    sure[1, 4500], sure[2, :5], sure[3, 9] = 0, -np.inf, np.nan
    for axis, x in [(1, sure), (0, sure.T.copy())]:
        by_reference(f"y = LogSoftmax<axis = {axis}>(x)", [{"x": x}], details={"isRelative": True})
    for order in [1, 2, 3, 4, 7]:
        x = floats(6, order, order)
        x[0], x[1] = 0, np.eye(order)[random.permutation(order)]
        x[2, 0] = 0
        by_onnxruntime("y = Det(x)", [{"x": x}])
    by_onnxruntime("y = Det(x)", [{"x": floats(order, order)} for order in [5, 2]], open={"x": [0, 1]})
    refuse("y = Det(x)", {"x": floats(2, 3)}, "invalid-model", "square")


def changed_operators():
    for dtype in [np.int8, np.uint8, np.int32, np.int64, np.uint64]:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        feed = {"x": random.integers(low, high, (4, 3), dtype), "i": np.int32([[1], [1], [-1], [1]]), "u": random.integers(low, high, (4, 3), dtype)}
        by_reference('y = ScatterND<reduction = "mean">(x, i, u)', [feed])
    by_reference("y = Mod(a, b)", [{"a": np.float32([0, -0.0, 4, -4, -3, 0]), "b": np.float32([-2, 2, -2, 2, 2, -np.inf])}], details={"isExact": True})
    by_reference('y = SpaceToDepth<blocksize = 2, mode = "CRD">(x)', [{"x": floats(2, 3, 4, 6)}], open={"x": [0, 2, 3]})
    by_reference("y = Gemm<alpha = 0.5, beta = 2.0, transB = 1>(x, w, c)", [{"x": floats(2, 3, 5)}], {"w": floats(4, 5), "c": floats(2, 1, 4)})
    by_reference("y = Gemm<transA = 1>(x, w, c)", [{"x": floats(2, 5, 3)}], {"w": floats(5, 4), "c": floats(2, 1, 1)})
    by_reference("y = Range(a, b, c)", [{"a": np.array(0.1, np.float16), "b": np.array(300, np.float16), "c": np.array(0.1, np.float16)}])


for group in [linear_attention, delta_net, causal_convolution, fused_gates, grouped_products, gguf, bit_packing, mathematics, changed_operators]:
    group()
