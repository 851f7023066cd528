"""What attention's masks hide, and queries with nothing to see. onnxruntime gives the expected values."""

import itertools

import numpy as np
from cases import emit, floats, model_for
from reference import check, results_of

LOWEST = np.finfo(np.float32).min
# Two sequences of five tokens, of which the second starts with two of padding.
KEEP = np.array([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]], bool)
HEADS = "num_heads = 2"
GROUPS = "num_heads = 2, kv_num_heads = 2"
STANDARD = "q_num_heads = 2, kv_num_heads = 2"
LENGTHS = {"last": np.int32([4, 4]), "total": np.int32(5)}


def bias_of(fill, dtype=np.float32, queries=5):
    return np.broadcast_to(np.where(KEEP, 0, fill)[:, None, None], (2, 1, queries, 5)).astype(dtype)


def check_hidden(body, feed, hidden, constants=""):
    """Whatever is put at the `hidden` places of keys and values, the results are those of ordinary numbers."""
    # onnxruntime rounds the weights of float16 attention, so the values come from float32.
    wide = {name: np.float32(x) if x.dtype == np.float16 else x for name, x in feed.items()}
    expected = {"y": results_of(model_for(body, wide, constants), wide)["y"].astype(feed["k"].dtype)}
    runs = []
    for junk, names in itertools.product([np.nan, np.inf, -np.inf], [["k"], ["v"], ["k", "v"]]):
        runs.append((feed | {name: np.where(hidden, junk, feed[name]).astype(feed[name].dtype) for name in names}, expected))
    emit(f"junk hidden from {body}", model_for(body, feed, constants), runs, fusedOnly="Softmax" in body)


def hidden_keys():
    for queries, dtype in itertools.product([1, 5], [np.float32, np.float16]):
        tokens = {"q": dtype(floats(2, queries, 16)), "k": dtype(floats(2, 5, 16)), "v": dtype(floats(2, 5, 16))}
        padding = ~KEEP[:, :, None]
        check_hidden(f"y = Attention<{STANDARD}>(q, k, v, m)", tokens | {"m": bias_of(1, queries=queries) == 0}, padding)
        check_hidden(f'y = com.microsoft.MultiHeadAttention<{HEADS}>(q, k, v, "", m)', tokens | {"m": np.int32(KEEP)}, padding)
        for fill in [-np.inf, np.finfo(dtype).min]:
            feed = tokens | {"m": bias_of(fill, dtype, queries)}
            check_hidden(f"y = Attention<{STANDARD}, softcap = 2.0>(q, k, v, m)", feed, padding)
            check_hidden(f'y = com.microsoft.MultiHeadAttention<{HEADS}>(q, k, v, "", "", m)', feed, padding)

    heads = {"q": floats(2, 2, 3, 8), "k": floats(2, 2, 5, 8), "v": floats(2, 2, 5, 8)}
    spelled = "t = Transpose<perm = [0, 1, 3, 2]>(k) s = MatMul(q, t) {} w = Softmax(h) y = MatMul(w, v)"
    padding = ~KEEP[:, None, :, None]
    for fill in ["-inf", "-3e38"]:
        check_hidden(spelled.format("h = Where(m, s, low)"), heads | {"m": KEEP[:, None, None]}, padding, f"<float low = {{{fill}}}>")
    for fill in [-np.inf, LOWEST, -1e4]:
        check_hidden(spelled.format("h = Add(s, m)"), heads | {"m": bias_of(fill, queries=3)}, padding)
    check_hidden("y = Attention<is_causal = 1>(q, k, v)", heads, np.arange(5)[:, None] > 2)

    # A fill takes the place of a score however large that is.
    feed = heads | {"m": KEEP[:, None, None], "k": np.where(padding, heads["k"] * 1e34, heads["k"])}
    check("a huge hidden key", model_for(spelled.format("h = Where(m, s, low)"), feed, "<float low = {-1e30}>"), feed)


def unused_cache_slots():
    feed = {"x": floats(2, 1, 16), "k": floats(2, 2, 9, 8), "v": floats(2, 2, 9, 8), "last": np.int32([6, 2]), "total": np.int32(7)}
    unused = np.arange(9)[:, None] >= feed["last"][:, None, None, None]
    check_hidden(f"y, nk, nv = com.microsoft.GroupQueryAttention<{GROUPS}>(x, x, x, k, v, last, total)", feed, unused)
    old = np.arange(9)[:, None] < feed["last"][:, None, None, None] - 1
    check_hidden(f"y, nk, nv = com.microsoft.GroupQueryAttention<{GROUPS}, local_window_size = 2>(x, x, x, k, v, last, total)", feed, old)


def blind_queries():
    def run(body, feed, constants=""):
        check(f"{body} with {feed['m'].dtype} down to {feed['m'].min()}", model_for(body, feed, constants), feed)

    for dtype in [np.float32, np.float16]:
        x = dtype(floats(2, 5, 16))
        for fill in [-np.inf, np.finfo(dtype).min]:
            feed = {"x": x, "m": bias_of(fill, dtype)}
            run(f"y = Attention<{STANDARD}, is_causal = 1>(x, x, x, m)", feed)
            if dtype == np.float32:
                run(f'y = com.microsoft.MultiHeadAttention<{HEADS}, unidirectional = 1>(x, x, x, "", "", m)', feed)
                run(f'y, nk, nv = com.microsoft.GroupQueryAttention<{GROUPS}>(x, x, x, "", "", last, total, "", "", "", m)', feed | LENGTHS)
        for causal, keep in [(1, KEEP), (0, KEEP & [[True], [False]])]:
            settings = f"{HEADS}, unidirectional = {causal}, mask_filter_value = {LOWEST}"
            run(f'y = com.microsoft.MultiHeadAttention<{settings}>(x, x, x, "", m)', {"x": x, "m": np.int32(keep)})

    heads = {"q": floats(1, 2, 3, 8), "k": floats(1, 2, 8, 5), "v": floats(1, 2, 5, 8)}
    for fill in [-np.inf, LOWEST, -1e9]:
        run("s = MatMul(q, k) h = Add(s, m) w = Softmax(h) y = MatMul(w, v)", heads | {"m": np.float32([[0], [fill], [0]])})

    # A NaN that can be seen is no reason to give zeros.
    x = floats(2, 5, 16)
    x[0, 3, 1] = np.nan
    run(f"y = Attention<{STANDARD}>(x, x, x, m)", {"x": x, "m": bias_of(-np.inf)})


def causal_alignment():
    body = f'y, nk, nv = com.microsoft.MultiHeadAttention<{HEADS}, unidirectional = 1>(q, k, k, "", "", "", p, p)'
    for queries, keys, past in itertools.product([1, 3], [2, 3, 6], [0, 2]):
        feed = {"q": floats(1, queries, 16), "k": floats(1, keys, 16), "p": floats(1, 2, past, 8)}
        check(f"{queries} causal queries on {past} + {keys} keys", model_for(body, feed), feed)


for group in [hidden_keys, unused_cache_slots, blind_queries, causal_alignment]:
    group()
