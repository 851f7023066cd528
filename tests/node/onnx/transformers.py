"""The fused operators of transformers. onnxruntime gives the expected values."""

import itertools

import numpy as np
from cases import choose, floats, random
from onnx import helper, numpy_helper
from reference import check

BATCH, HEADS, SIZE = 2, 4, 16
HIDDEN = HEADS * SIZE


class Open:
    """An input of the graph, open on these axes. All other operands are constants."""

    def __init__(self, value, *axes):
        self.value, self.axes = np.asarray(value), axes


def operator(kind, *runs, outputs=("y",), domain="com.microsoft", opset=23, **attributes):
    """One node, and one list of operands for each run."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(runs[0])]
    inputs, constants = [], []
    for name, each in zip(names, runs[0]):
        if isinstance(each, Open):
            shape = [None if axis in each.axes else size for axis, size in enumerate(each.value.shape)]
            inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.value.dtype), shape))
        elif name:
            constants.append(numpy_helper.from_array(each, name))
    node = helper.make_node(kind, names, outputs, domain=domain, **attributes)
    results = [helper.make_empty_tensor_value_info(name) for name in outputs if name]
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph([node], kind, inputs, results, constants), ir_version=10, opset_imports=opsets)
    feeds = [{name: each.value for name, each in zip(names, run) if isinstance(each, Open)} for run in runs]
    check(f"{kind} of {names} with {attributes}", model, *feeds)


def tokens(count, width=HIDDEN):
    return Open(floats(BATCH, count, width), 0, 1)


def cache(length, heads=HEADS):
    return Open(floats(BATCH, heads, length, SIZE), 0, 2)


def angles(pairs):
    turns = 3 * floats(32, pairs)
    return [np.cos(turns), np.sin(turns)]


def padding_masks(queries, keys):
    def flags(*shape):
        values = random.integers(0, 2, (*shape, keys), np.int32)
        values[..., 0] = 1
        return Open(values, 0, 1, 2)

    return [None, flags(BATCH), flags(BATCH, queries), Open(np.int32([keys, 2]), 0)]


def fused_layers():
    x, line = tokens(5), floats(HIDDEN)
    for kind, operands in [("Gelu", []), ("BiasGelu", [line]), ("FastGelu", []), ("FastGelu", [line]), ("QuickGelu", [])]:
        operator(kind, [x, *operands])
    operator("QuickGelu", [x], alpha=1.0)
    operator("SimplifiedLayerNormalization", [x, line], domain="", epsilon=0.1)
    with_sum = ("y", "", "", "sum")
    operator("SkipLayerNormalization", [x, tokens(5), line])
    operator("SkipLayerNormalization", [x, floats(5, HIDDEN), line, -line, floats(HIDDEN)], outputs=with_sum, epsilon=0.1)
    operator("SkipSimplifiedLayerNormalization", [x, tokens(5), line, floats(HIDDEN)], outputs=with_sum, epsilon=0.1)

    def ids(limit):
        return Open(random.integers(0, limit, (BATCH, 5), np.int32), 0, 1)

    tables, mask = [floats(9, 8), floats(7, 8)], Open(np.int32([[1] * 5, [1, 1, 0, 0, 0]]), 0, 1)
    operator("EmbedLayerNormalization", [ids(9), None, *tables, None, floats(8), floats(8)], outputs=("y", "count"))
    operands = [ids(9), ids(2), *tables, floats(2, 8), floats(8), floats(8), mask, ids(7)]
    operator("EmbedLayerNormalization", operands, outputs=("y", "count", "sum"), epsilon=0.1)
    for flags in itertools.product([0, 1], repeat=4):
        settings = dict(zip(["transA", "transB", "transBatchA", "transBatchB"], flags))
        operator("FusedMatMul", [Open(floats(3, 3, 3, 3)), Open(floats(3, 3, 3, 3))], alpha=0.5, **settings)


def rotary_embedding():
    for interleaved, rotated, flat in itertools.product([0, 1], [0, 8], [False, True]):
        x = tokens(5) if flat else cache(5)
        positions = choose(Open(np.int64([3])), Open(random.integers(0, 32, (BATCH, 5)), 0, 1))
        settings = {"rotary_embedding_dim": rotated, "num_heads": HEADS} if rotated else {}
        operator("RotaryEmbedding", [x, positions, *angles((rotated or SIZE) // 2)], interleaved=interleaved, **settings)


def attention():
    for past, causal, kind in itertools.product([0, 3], [0, 1], range(4)):
        mask = padding_masks(5, past + 5)[kind]
        bias = choose(None, Open(floats(choose(1, BATCH), HEADS, 5, past + 5), 2, 3))
        settings = {"num_heads": HEADS, "unidirectional": causal, **choose({}, {"scale": 0.1})}
        state = Open(floats(2, BATCH, HEADS, past, SIZE), 1, 3) if past else None
        operands = [tokens(5, 24), floats(24, 3 * HIDDEN) / 5, floats(3 * HIDDEN), mask, state, None if past else bias]
        operator("Attention", operands, outputs=("y", "present") if past else ("y",), **settings)
        caches = [cache(past), cache(past)] if past else []
        operands = [tokens(5), tokens(5), tokens(5), choose(None, floats(3 * HIDDEN)), mask, bias, *caches]
        operator("MultiHeadAttention", operands, outputs=("y", "keys", "values"), **settings)
    operands = [tokens(5), floats(HIDDEN, 40) / 8, floats(40), Open(np.int32([5, 4, 0, 2]))]
    operator("Attention", operands, num_heads=2, qkv_hidden_sizes=[8, 8, 24], mask_filter_value=-3.0)
    operator("MultiHeadAttention", [tokens(3), tokens(7), tokens(7, 8), floats(2 * HIDDEN + 8)], num_heads=HEADS)
    operator("MultiHeadAttention", [tokens(3), cache(7), cache(7)], num_heads=HEADS)


def group_query_attention():
    variants = [{}, {"softcap": 2.0, "scale": 0.4}, {"local_window_size": 3}, {"do_rotary": 1}, {"do_rotary": 1, "rotary_interleaved": 1}]
    for packed, settings in itertools.product([False, True], variants):
        tables = angles(SIZE // 2) if "do_rotary" in settings else []

        def step(count, lengths, held, tables=tables, packed=packed):
            """`lengths` counts the new tokens too, and `held` is the length of the cache that is passed in."""
            batch = len(lengths)
            widths = [HIDDEN + 4 * SIZE] if packed else [HIDDEN, 2 * SIZE, 2 * SIZE]
            new = [Open(floats(batch, count, width), 0, 1) for width in widths] + [None] * (3 - len(widths))
            is_filled = np.arange(held)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - count
            caches = [Open(floats(batch, 2, held, SIZE) * is_filled, 0, 2) for _ in range(2)]
            return [*new, *caches, Open(np.int32(lengths) - 1, 0), Open(np.int32(max(lengths))), *tables]

        runs = [step(5, [5, 5], 0), step(1, [6, 6], 5), step(1, [7, 4], 6), step(3, [9], 6), step(1, [5, 3], 12)]
        operator("GroupQueryAttention", *runs, outputs=("y", "keys", "values"), num_heads=HEADS, kv_num_heads=2, **settings)


def standard_attention():
    """What the standard's own cases leave out: a soft cap must not bring back the keys that are hidden."""
    hiding = Open(np.where(np.tri(4, 4) > 0, 0, -np.inf).astype(np.float32))
    for mask, settings in [(hiding, {}), (Open(np.tri(4, 4) > 0), {}), (None, {"is_causal": 1})]:
        operator("Attention", [cache(4), cache(4, 2), cache(4, 2), mask], domain="", softcap=2.0, **settings)
    bias = Open(floats(4, 4))
    operator("Attention", [cache(4), cache(4, 2), cache(4, 2), bias], domain="", softcap=0.5)
    blinding = Open(np.tri(4, 4, -1) > 0)
    operator("Attention", [cache(4), cache(4), cache(4), blinding], domain="")
    for mode, mask in [(0, bias), (1, bias), (2, bias), (3, bias), (3, blinding)]:
        settings = dict(outputs=("y", "", "", "scores"), softcap=0.5, qk_matmul_output_mode=mode)
        operator("Attention", [cache(4), cache(4), cache(4), mask], domain="", **settings)
    for lengths in [[6, 4], [3, 2]]:
        operands = [cache(3), cache(6, 2), cache(6, 2), None, None, None, Open(np.int64(lengths))]
        operator("Attention", operands, domain="", opset=24, is_causal=1)


for group in [fused_layers, rotary_embedding, attention, group_query_attention, standard_attention]:
    group()
