"""The operators of ai.onnx.ml one at a time, against onnxruntime or ONNX's reference, and files that must be refused."""

import itertools

import numpy as np
from cases import choose, emit, floats, random
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from reference import check

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]


def node(op, inputs="x", outputs="y", domain="ai.onnx.ml", **attributes):
    return helper.make_node(op, inputs.split(), outputs.split(), domain=domain, **attributes)


def model_of(nodes, feed, opset=3, constants=()):
    """The first axis of each matrix is open."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), [None, *x.shape[1:]] if x.ndim > 1 else x.shape)
        for name, x in feed.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output]
    opsets = [helper.make_opsetid(*each) for each in [("", 18), ("ai.onnx.ml", opset), ("com.microsoft", 1)]]
    return helper.make_model(helper.make_graph(nodes, "g", inputs, outputs, constants), opset_imports=opsets, ir_version=10)


def single(name, op, x, opset=3, **attributes):
    outputs = "label scores" if op.endswith("Classifier") else "y"
    check(f"{op} {name}", model_of([node(op, outputs=outputs, **attributes)], {"x": x}, opset), {"x": x}, {"x": x[:1] if x.ndim > 1 else x})


def hard_values(dtype):
    """Thresholds and features are drawn from the same few, so that they often meet or just miss."""
    if np.issubdtype(dtype, np.integer):
        return np.array([-3, 0, 1, 2, 3, 2**24, 2**24 + 1, 2**24 + 2], dtype)
    plain = np.array([-1, 0, 0.1, 1, 2], dtype)
    ends = np.array([-0.0, np.inf, -np.inf, np.finfo(dtype).max, np.finfo(dtype).min, np.nan], dtype)
    return np.concatenate([plain, np.nextafter(plain, dtype(9)), np.nextafter(plain, dtype(-9)), ends])


def hard_rows(dtype):
    return random.choice(hard_values(dtype), (150, 3))


def grow(dtype, modes, trees=3, depth=3):
    """Rows of (tree, id, mode, feature, threshold, missing, true id, false id), with gaps between the second tree's ids."""
    thresholds = hard_values(dtype).astype(np.float64 if dtype == np.float64 else np.float32)
    rows = []

    def add(tree, ids, left):
        own, at = next(ids), len(rows)
        rows.append((tree, own, "LEAF", 0, thresholds[0], 0, 0, 0))
        if left == depth or (left > 0 and random.random() < 0.8):
            ways = add(tree, ids, left - 1), add(tree, ids, left - 1)
            rows[at] = (tree, own, choose(*modes), choose(0, 1, 2), choose(*thresholds), choose(0, 1), *ways)
        return own

    for tree in range(trees):
        add(tree, itertools.count(0, 2 if tree == 1 else 1), depth)
    return rows


def numbered_trees(rows, prefix, targets_of, weight=lambda: random.uniform(-1, 1)):
    trees, ids, modes, features, values, missing, true_ids, false_ids = map(list, zip(*rows))
    values = np.array(values)
    votes = [(tree, id, target, weight()) for tree, id, mode, *_ in rows if mode == "LEAF" for target in targets_of(tree)]
    return {
        "nodes_treeids": trees,
        "nodes_nodeids": ids,
        "nodes_modes": modes,
        "nodes_featureids": features,
        "nodes_missing_value_tracks_true": missing,
        "nodes_truenodeids": true_ids,
        "nodes_falsenodeids": false_ids,
        **({"nodes_values_as_tensor": numpy_helper.from_array(values)} if values.dtype == np.float64 else {"nodes_values": values.tolist()}),
        **{prefix + name: list(column) for name, column in zip(["treeids", "nodeids", "ids", "weights"], zip(*votes))},
    }


def indexed_trees(rows, dtype, targets, members):
    branches = [row for row in rows if row[2] != "LEAF"]
    leaves = [row for row in rows if row[2] == "LEAF"]
    places = {row[:2]: (int(row[2] == "LEAF"), at) for kind in [branches, leaves] for at, row in enumerate(kind)}
    sets = [[*random.choice(members, choose(1, 2, 5), replace=False), np.nan] for row in branches if row[2] == "BRANCH_MEMBER"]
    attributes = {
        "n_targets": targets,
        "tree_roots": [at for at, row in enumerate(branches) if row[1] == 0],
        "nodes_modes": numpy_helper.from_array(np.uint8([MODES.index(row[2]) for row in branches])),
        "nodes_featureids": [row[3] for row in branches],
        "nodes_splits": numpy_helper.from_array(np.array([row[4] for row in branches], dtype)),
        "nodes_missing_value_tracks_true": [row[5] for row in branches],
        "leaf_targetids": random.integers(targets, size=len(leaves)).tolist(),
        "leaf_weights": numpy_helper.from_array(floats(len(leaves)).astype(dtype)),
        "membership_values": numpy_helper.from_array(np.array(sum(sets, []), dtype)) if sets else None,
    }
    for side, column in [("true", 6), ("false", 7)]:
        attributes[f"nodes_{side}leafs"], attributes[f"nodes_{side}nodeids"] = map(list, zip(*(places[row[0], row[column]] for row in branches)))
    return attributes


def some_targets(tree):
    return np.flatnonzero(random.random(3) < 0.6).tolist() or [0]


def positive():
    return random.uniform(0.02, 0.3)


for dtype, modes in itertools.product([np.float32, np.float64], [[mode] for mode in MODES[:-1]] + [MODES[:-1]]):
    trees = numbered_trees(grow(dtype, modes, 6), "target_", lambda tree: [0])
    single(f"{dtype.__name__} {' '.join(modes)}", "TreeEnsembleRegressor", hard_rows(dtype), n_targets=1, **trees)
for aggregate, targets in itertools.product(["SUM", "AVERAGE", "MIN", "MAX"], [1, 2, 3]):
    trees = numbered_trees(grow(np.float32, MODES[:4]), "target_", some_targets if targets == 3 else lambda tree: range(targets))
    # onnxruntime leaves out the base value of a target that got no vote.
    base = floats(targets).tolist() if targets < 3 else None
    single(f"{aggregate} of {targets}", "TreeEnsembleRegressor", hard_rows(np.float32), n_targets=targets, aggregate_function=aggregate, base_values=base, **trees)
# The probit loses digits near a half, so these sums stay below that.
for transform in TRANSFORMS:
    trees = numbered_trees(grow(np.float32, MODES[:4]), "class_", lambda tree: range(3) if transform == "PROBIT" else some_targets(tree), lambda: positive() / 2)
    single(transform, "TreeEnsembleClassifier", hard_rows(np.float32), classlabels_int64s=[7, -2, 2**40], post_transform=transform, **trees)
for dtype in [np.int32, np.int64, np.float64]:
    trees = numbered_trees(grow(dtype, MODES[:-1], 7), "class_", lambda tree: [tree % 3])
    single(f"{dtype.__name__}, uneven groups", "TreeEnsembleClassifier", hard_rows(dtype), classlabels_int64s=[0, 1, 2], base_values=[0.5, 0.0, -0.5], **trees)
for name, target, transform, weight in [("shares", 0, "NONE", positive), ("second class", 1, "NONE", positive), ("margins", 0, "NONE", random.normal), ("odds", 0, "LOGISTIC", random.normal)]:
    trees = numbered_trees(grow(np.float32, MODES[:4]), "class_", lambda tree: [target], weight)
    single(f"one score: {name}", "TreeEnsembleClassifier", hard_rows(np.float32), classlabels_int64s=[3, 7], post_transform=transform, base_values=[0.03] if target == 0 else None, **trees)
stump = [(0, 0, "LEAF", 0, np.float32(0), 0, 0, 0)]
single("that is one leaf", "TreeEnsembleRegressor", floats(2, 3), n_targets=1, **numbered_trees(stump, "target_", lambda tree: [0]))
# onnxruntime takes only whole numbers in a set, and cuts off a feature's fraction for some sets.
for dtype, (aggregate, modes) in itertools.product([np.float32, np.float64], enumerate([MODES, MODES[-1:], MODES, MODES])):
    trees = indexed_trees(grow(dtype, modes), dtype, 2, np.arange(-1, 6))
    single(f"{dtype.__name__}, aggregate {aggregate}", "TreeEnsemble", hard_rows(dtype).round(), 5, aggregate_function=aggregate, post_transform=3 if aggregate == 1 else 0, **trees)
# It also mixes up the numbers of the softmax and the logistic function. ONNX's reference ends a set at a 0.
for dtype, number, op in [(np.float32, 1, "Softmax"), (np.float64, 2, "Sigmoid")]:
    feed = {"x": hard_rows(dtype)}
    trees = indexed_trees(grow(dtype, MODES[-1:], 6), dtype, 2, [each for each in hard_values(dtype) if abs(each) > 0])
    model = model_of([node("TreeEnsemble", post_transform=number, **trees)], feed, 5)
    spelled_out = model_of([node("TreeEnsemble", outputs="sums", **trees), node(op, "sums", domain="")], feed, 5)
    emit(f"TreeEnsemble with sets of any {dtype.__name__}", model, [(feed, {"y": ReferenceEvaluator(spelled_out).run(None, feed)[0]})])

x = floats(20, 4)
for transform in TRANSFORMS[:4]:
    weights = {"coefficients": floats(12).tolist(), "intercepts": floats(3).tolist(), "post_transform": transform}
    single(transform, "LinearClassifier", x, classlabels_ints=[5, 1, 9], **weights)
    single(transform, "LinearRegressor", x, targets=3, **weights)
single("with one score", "LinearClassifier", (3 * x).astype(np.int64), classlabels_ints=[5, 1], coefficients=floats(4).tolist(), intercepts=[0.1])
single("on a list", "LinearRegressor", x[0], coefficients=floats(4).tolist())

for kernel, counts, has_probabilities in [("LINEAR", [2, 3], False), ("RBF", [3, 2], True), ("POLY", [2, 1, 3], False), ("SIGMOID", [2, 1, 3, 2], True), ("RBF", [1, 2, 3, 2, 1], True)]:
    classes, vectors = len(counts), sum(counts)
    pairs = classes * (classes - 1) // 2
    machine = {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 3.0], "support_vectors": floats(4 * vectors).tolist()}
    platt = {"prob_a": (-1 - random.random(pairs)).tolist(), "prob_b": floats(pairs).tolist()} if has_probabilities else {}
    weights = {"coefficients": floats((classes - 1) * vectors).tolist(), "rho": (0.2 * floats(pairs)).tolist()}
    single(f"{kernel}, {classes} classes", "SVMClassifier", x, classlabels_ints=list(range(1, classes + 1)), vectors_per_class=counts, **machine, **weights, **platt)
    single(f"{kernel}, {vectors} vectors", "SVMRegressor", x, n_supports=vectors, one_class=int(kernel == "POLY"), coefficients=floats(vectors).tolist(), rho=[0.1], **machine)
linear = {"rho": [0.1], "kernel_params": [0.0, 0.0, 0.0]}
single("with no vectors", "SVMClassifier", x, classlabels_ints=[4, 5, 6], coefficients=floats(12).tolist(), **linear)
for name, vectors in [("far from 0", floats(8, 4) + 1e4), ("far apart", floats(8, 4) * 1e3)]:
    machine = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 0.0], "support_vectors": vectors.ravel().tolist()}
    single(f"with vectors {name}", "SVMRegressor", vectors + 0.3 * floats(8, 4), n_supports=8, coefficients=floats(8).tolist(), rho=[0.0], **machine)
for metric in ["sqeuclidean", "euclidean"]:
    feed = {"x": x, "b": floats(5, 4)}
    check(f"CDist {metric}", model_of([node("CDist", "x b", domain="com.microsoft", metric=metric)], feed), feed)

whole = random.integers(-2, 5, (6, 4))
holes = np.where(whole == 1, np.nan, whole).astype(np.float32)
for each in [x, x.astype(np.float64), whole]:
    single(str(each.dtype), "Scaler", each, offset=floats(4).tolist(), scale=floats(4).tolist())
    for norm in ["MAX", "L1", "L2"]:
        single(f"{norm} of {each.dtype}", "Normalizer", np.concatenate([each, 0 * each[:1]]), norm=norm)
    single(str(each.dtype), "OneHotEncoder", each, cats_int64s=[3, 0, -1])
    feed = {"x": each, "at": np.int64([[3], [0], [3]])}
    check(f"ArrayFeatureExtractor {each.dtype}", model_of([node("ArrayFeatureExtractor", "x at")], feed), feed, {**feed, "at": feed["at"][:2]})
single("by one number", "Scaler", x[0], offset=[1.0], scale=[3.0])
single("on NaN", "OneHotEncoder", holes, cats_int64s=[3, 0, -1])
single("that knows each category", "OneHotEncoder", whole, cats_int64s=list(range(-2, 5)), zeros=0)
single("", "Binarizer", whole.astype(np.float32), threshold=1.0)
single("of NaN", "Imputer", holes, imputed_value_floats=floats(4).tolist(), replaced_value_float=np.nan)
single("of 0", "Imputer", holes, imputed_value_floats=[9.0])
single("of integers", "Imputer", whole, imputed_value_int64s=[5, 6, 7, 2**60 + 1], replaced_value_int64=-1)
single("close keys", "LabelEncoder", whole, keys_int64s=[3, -1, 0, 3], values_floats=floats(4).tolist(), default_float=9.0)
single("far keys", "LabelEncoder", whole + 2**60, keys_int64s=[2**60 + 3, 5, 2**60], values_int64s=[4, 5, 2**60 + 1])
for opset in [2, 4]:
    single(f"NaN key in opset {opset}", "LabelEncoder", holes, opset, keys_floats=[2.0, np.nan, -0.0], values_int64s=[4, 5, 6], default_int64=7)
tensors = {"keys_tensor": np.float64([2, 0]), "values_tensor": np.float64([0.1, 0.2]), "default_tensor": np.float64([7])}
single("with tensors", "LabelEncoder", whole.astype(np.float64), 4, **{name: numpy_helper.from_array(value) for name, value in tensors.items()})
feed = {"x": whole, "b": whole[:, :2].copy(), "c": whole[:, 1:].copy()}
check("FeatureVectorizer", model_of([node("FeatureVectorizer", "x b c", inputdimensions=[4, 3, 2])], feed), feed)
feed = {"x": x[0], "at": np.int64([2, 1])}
check("ArrayFeatureExtractor on a list", model_of([node("ArrayFeatureExtractor", "x at")], feed), feed)


def refuse(name, nodes, code, reason, opset=3, constants=(), x=x):
    emit(name, model_of(nodes, {"x": x}, opset, constants), [], refusal=[code, reason])


fork = [(0, 0, "BRANCH_LEQ", 0, np.float32(0), 0, 1, 2), (0, 1, *stump[0][2:]), (0, 2, *stump[0][2:])]
sound = {"n_targets": 1, **numbered_trees(fork, "target_", lambda tree: [0])}
for change, code, reason in [
    ({"nodes_truenodeids": [0, 0, 0]}, "invalid-model", "in a circle"),
    ({"nodes_truenodeids": [3, 0, 0]}, "invalid-model", "tree 0 has no node 3"),
    ({"nodes_nodeids": [0, 1, 1]}, "invalid-model", "the same id"),
    ({"nodes_featureids": [4, 0, 0]}, "invalid-model", "'nodes_featureids' holds 4"),
    ({"nodes_values": [0.0]}, "invalid-model", "must have 1 entries"),
    ({"target_ids": [0, 1]}, "invalid-model", "'target_ids' holds 1"),
    ({"nodes_modes": ["BRANCH_ODD", "LEAF", "LEAF"]}, "unsupported", "BRANCH_ODD"),
    ({"n_targets": 2**30}, "limit-exceeded", "expand"),
]:
    refuse(f"a tree with {change}", [node("TreeEnsembleRegressor", **{**sound, **change})], code, reason)
classifier = node("LinearClassifier", outputs="label scores", classlabels_strings=["1", "20"], coefficients=floats(8).tolist())
texts = helper.make_tensor("texts", 8, [2], [b"1", b"20"])
refuse("a cast of a label", [classifier, node("Cast", "label", domain="", to=7)], "unsupported", "string")
refuse("a cast of stored text", [node("Cast", "texts", domain="", to=7)], "unsupported", "string", constants=[texts])
refuse("a comparison of text", [classifier, node("Equal", "label texts", domain="")], "unsupported", "string", constants=[texts])
refuse("an input of text", [node("OneHotEncoder", cats_strings=["a"])], "unsupported", "string", x=np.array(["a"], object))
refuse("too few labels", [node("ZipMap", classlabels_int64s=[1, 2])], "invalid-model", "2 classes")
refuse("a short scale", [node("Scaler", scale=[1.0, 2.0])], "invalid-model", "'scale'")
