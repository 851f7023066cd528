"""Sequence, detection, control-flow and indexing operators. ai-edge-litert gives the expected values."""

import itertools

import numpy as np
from flatbuffers import flexbuffers
from writer import Graph, OpResolverType, emit, schema, table

random = np.random.default_rng(8)
BUILTIN = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
F32, I32 = np.float32, np.int32


def floats(*shape, spread=1):
    return np.asarray(random.normal(0, spread, shape), F32)


def ints(values):
    return np.array(values, I32)


def nearest_resizing():
    """Sizes at which float32 and exact arithmetic pick different pixels are common among these."""
    for corners, half in [(0, 0), (1, 0), (0, 1)]:
        for before, after in [((2, 14), (82, 46)), ((26, 6), (22, 74)), *random.integers(2, 90, (10, 2, 2)).tolist()]:
            g = Graph()
            x = g.input(np.arange(np.prod(before), dtype=F32).reshape(1, *before, 1))
            g.operator("RESIZE_NEAREST_NEIGHBOR", [x, g.ints(after)], g.tensor(F32), "ResizeNearestNeighbor", alignCorners=corners, halfPixelCenters=half)
            g.check(f"nearest from {before} to {after}, {corners} {half}", within=0.1)


def resized_mediapipe_convolution():
    """Its output follows an input of another size, as the built-in one does when it is told to."""
    for is_valid, kernel in [(0, 2), (0, 4), (1, 3)]:
        x, weights, bias = floats(2, 7, 3, 3), floats(2, kernel, kernel, 3), floats(2)
        shape_after = lambda batch, *sizes: [batch, *(2 * size + is_valid for size in sizes), 2]
        builtin, custom = Graph(), Graph()
        operands = [builtin.ints(shape_after(2, 7, 3)), builtin.constant(weights), builtin.input(x), builtin.constant(bias)]
        builtin.operator("TRANSPOSE_CONV", operands, builtin.tensor(F32, name="y"), "TransposeConv", padding=is_valid, strideH=2, strideW=2)
        operands = [custom.input(floats(1, 4, 6, 3), name="x", shapeSignature=[-1, -1, -1, 3]), custom.constant(weights), custom.constant(bias)]
        custom.operator("Convolution2DTransposeBias", operands, custom.tensor(F32, shape_after(1, 4, 6), name="y"), custom=ints([is_valid + 1, 2, 2]).tobytes())
        emit(f"a resized Convolution2DTransposeBias by {kernel}", custom, [({"x": x}, builtin.run())], options={"inputShapes": {"x": x.shape}})


def lstm(steps, form="float", clip=0, coupled=False, peepholes=False, projected=False, normalized=False, time_major=False):
    g = Graph()
    batch, features, units = 2, 5, 6
    outputs = 4 if projected else units
    is_integer = form == "int8"
    shape = (steps, batch, features) if time_major else (batch, steps, features)
    x = g.input(random.integers(-128, 128, shape, np.int8), 1 / 64, 3) if is_integer else g.input(floats(*shape))

    def weights(*shape):
        if form == "float":
            return g.constant(floats(*shape, spread=0.5))
        return g.constant(random.integers(-127, 128, shape, np.int8), 1 / 256)

    def bias(scale=1 / 64 / 256):
        return g.constant((floats(units) / scale).astype(I32), scale) if is_integer else g.constant(floats(units))

    def gates(make, count=4, present=True):
        return [make() if present and (gate > 0 or not coupled) else -1 for gate in range(count)]

    hidden = (np.int8, 1 / 128, -2) if is_integer else (F32,)
    cell = (np.int16, 2.0**-11) if is_integer else (F32,)
    operands = [
        x,
        *gates(lambda: weights(units, features)),
        *gates(lambda: weights(units, outputs)),
        *gates(lambda: weights(units), 3, peepholes),
        *gates(bias),
        *([weights(outputs, units), g.constant(floats(outputs))] if projected else [-1, -1]),
        g.tensor(hidden[0], (batch, outputs), *hidden[1:], isVariable=True),
        g.tensor(cell[0], (batch, units), *cell[1:], isVariable=True),
        *gates(lambda: g.constant(floats(units)), 4, normalized),
    ]
    options = dict(fusedActivationFunction=4, cellClip=clip, projClip=clip, timeMajor=time_major)
    y = g.tensor(hidden[0], (), *hidden[1:])
    g.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, y, "UnidirectionalSequenceLSTM", **options)
    if is_integer:
        g.graph.operators[0].intermediates = [g.tensor(F32) for _ in range(4)] + [g.tensor(np.int8, (), *hidden[1:])]
    # A hybrid LSTM's activations are rounded to 8 bits there, and not here.
    within = {"float": None, "hybrid": 0.02, "int8": 1}[form]
    g.check(f"LSTM {form} {steps} {clip} {coupled} {peepholes} {projected} {normalized}", BUILTIN, within=within)
    if steps < 10 and not normalized:
        runs = [(g.feed, g.run(BUILTIN, times)) for times in [1, 2, 3]]
        emit(f"LSTM with state {form} {steps} {clip} {coupled} {peepholes} {projected}", g, runs, within=within, options={"state": "auto"})


def lstms():
    for steps, clip in itertools.product([1, 7, 70], [0, 0.6, 10]):
        lstm(steps, clip=clip, time_major=clip == 10)
    for flags in itertools.product([False, True], repeat=4):
        lstm(3, "float", 0.9, *flags)
    lstm(70, "float", 0.9, True, True, True)
    for form, steps in itertools.product(["hybrid", "int8"], [9, 70]):
        lstm(steps, form, 10)


def spectra():
    for shape, lengths in [((3, 1, 64), (1, 64)), ((2, 5, 11), (8, 16)), ((5, 9), (2, 4)), ((4, 2), (1, 2))]:
        for kind in ["COMPLEX_ABS", "REAL", "IMAG"]:
            g = Graph()
            z = g.operator("RFFT2D", [g.input(floats(*shape)), g.ints(lengths)], g.tensor(np.complex64))
            z = g.operator("RESHAPE", [z, g.ints([-1])], g.tensor(np.complex64))
            g.operator(kind, [z], g.tensor(F32))
            g.check(f"{kind} of RFFT2D {shape} {lengths}")


def detections():
    for regular, per_detection, threshold in [*itertools.product([False, True], [1], [0.1, 0.97, 2]), (False, 2, 0.1)]:
        g = Graph()
        anchors = random.uniform(0.2, 0.6, (40, 4)).astype(F32)
        operands = [g.input(floats(1, 40, 4)), g.input(random.random((1, 40, 4), F32)), g.constant(anchors)]
        g.operator("CUSTOM", operands, [g.tensor(F32) for _ in range(4)])
        g.model.operatorCodes[0].customCode = "TFLite_Detection_PostProcess"
        options = dict(max_detections=8, max_classes_per_detection=per_detection, detections_per_class=3, num_classes=3)
        options |= dict(use_regular_nms=regular, nms_score_threshold=float(threshold), nms_iou_threshold=0.3)
        options |= dict(y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0)
        g.graph.operators[0].customOptions = list(flexbuffers.Dumps(options))
        g.check(f"detection {regular} {per_detection} {threshold}", counted=True)
    g.graph.operators[0].customOptions = list(flexbuffers.Dumps(options | dict(num_classes=-(2**63))))
    g.refuse("detection of the least number of classes", "invalid-model", "classes")
    for version in [4, 5]:
        g = Graph()
        limits = [g.constant(value) for value in [ints(12), F32(0.1), F32(0.5), F32(0)][: version - 1]]
        outputs = [g.tensor(kind) for kind in ([I32, I32] if version == 4 else [I32, F32, I32])]
        boxes = [g.input(random.random((20, 4), F32)), g.input(random.random(20, F32))]
        g.operator(f"NON_MAX_SUPPRESSION_V{version}", boxes + limits, outputs)
        g.check(f"suppression {version}")
    # With an open size, what a SQUEEZE leaves has no rank at load.
    g = Graph()
    boxes, scores = g.input(random.random((20, 4), F32)), g.input(random.random((20, 1), F32), shapeSignature=[-1, 1])
    scores = g.operator("SQUEEZE", [scores], g.tensor(F32), "Squeeze")
    limits = [g.constant(value) for value in [ints(12), F32(0.1), F32(0.5), F32(0)]]
    g.operator("NON_MAX_SUPPRESSION_V5", [boxes, scores, *limits], [g.tensor(kind) for kind in [I32, F32, I32]])
    g.check("suppression by scores of unknown rank", options=dict(inputShapes={"t1": [-1, 1]}))


def single(kind, inputs, types, options=None, **fields):
    """An array is given when the model runs, and a list is a constant."""
    g = Graph()
    operands = [g.ints(each) if isinstance(each, list) else g.input(each) for each in inputs]
    g.operator(kind, operands, [g.tensor(each) for each in types], options, **fields)
    g.model.operatorCodes[0].version = 2 if kind == "BROADCAST_TO" else 1
    g.check(f"{kind} {[np.shape(each) for each in inputs]} {fields}")


def indexing():
    x = floats(3, 4, 5)
    edges = np.array([0.0, -0.0, 1.5, -2], F32)
    single("ATAN2", [np.repeat(edges, 4), np.tile(edges, 4)], [F32])
    single("BITCAST", [x], [I32])
    single("BITWISE_XOR", [ints([5, -3]), ints([6, 9])], [I32])
    single("RIGHT_SHIFT", [ints([50, -30]), ints([2, 3])], [I32])
    single("BROADCAST_ARGS", [ints([3, 1, 5]), ints([4, 1])], [I32])
    single("BROADCAST_TO", [x, ints([2, 3, 4, 5])], [F32])
    single("FILL", [ints([2, 3]), floats()], [F32])
    single("RANGE", [ints(9), ints(-2), ints(-3)], [I32])
    single("RESHAPE", [x, ints([-1, 6])], [F32])
    single("PAD", [x, ints([[0, 1], [2, 0], [1, 3]])], [F32])
    single("TILE", [x, [2, 1, 3]], [F32])
    single("SLICE", [x, ints([1, 0, 2]), ints([2, -1, 1])], [F32])
    single("STRIDED_SLICE", [x, ints([-1, 0, 1]), ints([0, 0, 4]), [1, 1, 2]], [F32], "StridedSlice", shrinkAxisMask=1, endMask=2)
    single("WHERE", [x > 0], [np.int64])
    single("UNIQUE", [ints([4, 1, 4, 7, 1])], [I32, I32], "Unique", idxOutType=schema.TensorType.INT32)
    single("SCATTER_ND", [ints([[2], [0], [2]]), x, [4, 4, 5]], [F32])
    single("SEGMENT_SUM", [x, ints([0, 0, 1])], [F32])
    single("UNSORTED_SEGMENT_SUM", [x, ints([2, -1, 2]), [4]], [F32])
    for shape, start in [((2, 4, 5), [2, 0, 0]), ((1, 2, 3), [-1, 1, 2])]:
        single("DYNAMIC_UPDATE_SLICE", [x, floats(*shape), ints(start)], [F32])
    for kind, table_name in [("DEPTH_TO_SPACE", "DepthToSpace"), ("SPACE_TO_DEPTH", "SpaceToDepth")]:
        with_open_sizes(kind, floats(2, 4, 6, 8), [], table_name, blockSize=2)
    for time, batch in itertools.permutations(range(3), 2):
        single("REVERSE_SEQUENCE", [x, random.integers(0, 4, x.shape[batch], I32)], [F32], "ReverseSequence", seqDim=time, batchDim=batch)
    for axis in [1, 2]:
        single("GATHER", [x, random.integers(0, 4, (3, 2, 6), I32)], [F32], "Gather", axis=axis, batchDims=1)


def with_open_sizes(kind, x, operands, options, **fields):
    g = Graph()
    inputs = [g.input(x, shapeSignature=[-1] * x.ndim)] + [g.ints(each) if isinstance(each, list) else g.input(each) for each in operands]
    g.operator(kind, inputs, g.tensor(x.dtype), options, **fields)
    g.check(f"{kind} of open sizes, {operands} {fields}", options=dict(inputShapes={"t0": [-1] * x.ndim}))


def strided_slices():
    x = floats(3, 5)
    for begin, end, steps, masks in [
        *(([0, start], [3, stop], [1, step], {}) for start, stop, step in [(-9, -20, -1), (-6, 0, -2), (-5, -6, -1), (-2, 0, -1), (9, -9, -2)]),
        ([-4, -6], [0, 0], [-1, -1], dict(beginMask=1, endMask=3)),
        ([0, -2], [0, 0], [1, -1], dict(ellipsisMask=1, endMask=2)),
        ([0, -1, 3], [0, 0, 0], [1, 1, -2], dict(newAxisMask=1, shrinkAxisMask=2)),
        ([-2, -1], [2, -3], [1, -1], dict(offset=True)),
    ]:
        # LiteRT crashes on an offset that is not constant.
        for given in [[begin, end, steps], [ints(begin), end, steps], [ints(begin), ints(end), steps]][: 3 - ("offset" in masks)]:
            single("STRIDED_SLICE", [x, *given], [F32], "StridedSlice", **masks)
            with_open_sizes("STRIDED_SLICE", x, given, "StridedSlice", **masks)


def wide_integers():
    x, odd = np.int64([2**53 + 1, 4]), np.int64(-(2**53) - 1)
    one_operator("PADV2", x, [ints([[1, 2]]), odd], np.int64).check("PADV2 by a wide constant")
    single("PADV2", [x, [[1, 2]], np.asarray(odd)], [np.int64])
    single("FILL", [[3], np.asarray(odd)], [np.int64])
    single("RANGE", [np.asarray(odd + step) for step in [0, 3]] + [np.asarray(np.int64(1))], [np.int64])


def control_flow():
    for limit, grows in itertools.product([0, 3], [False, True]):
        g = Graph()
        test, body = Graph(g), Graph(g)
        declare = lambda h: [h.input(ints(0)), h.input(floats(1, 3), shapeSignature=[-1, 3]), h.input(floats(3, 3))]
        test.operator("LESS", [declare(test)[0], test.ints(limit)], test.tensor(bool))
        count, x, w = declare(body)
        count = body.operator("ADD", [count, body.ints(1)], body.tensor(I32), "Add")
        y = body.operator("FULLY_CONNECTED", [x, w, -1], body.tensor(F32, (1, 3)), "FullyConnected")
        if grows:
            y = body.operator("CONCATENATION", [x, y], body.tensor(F32), "Concatenation")
        body.graph.outputs = [count, y, w]
        outputs = [g.tensor(I32), g.tensor(F32, (1, 3)), g.tensor(F32, (3, 3))]
        operands = [g.ints(0), g.input(floats(1, 3)), g.constant(floats(3, 3))]
        g.operator("WHILE", operands, outputs, "While", condSubgraphIndex=1, bodySubgraphIndex=2)
        g.graph.outputs = outputs[:2]
        g.check(f"WHILE {limit} {grows}")
    for condition in [False, True]:
        g = Graph()
        for kind in ["EXP", "NEG"]:
            branch = Graph(g)
            branch.operator(kind, [branch.input(floats(4))], branch.tensor(F32, (4,)))
        operands = [g.input(np.array([condition])), g.input(floats(4))]
        g.operator("IF", operands, g.tensor(F32, (4,)), "If", thenSubgraphIndex=1, elseSubgraphIndex=2)
        g.check(f"IF {condition}")
    g = Graph()
    flag = g.input(np.array([True]))
    g.operator("IF", [flag, flag], g.tensor(bool), "If", thenSubgraphIndex=0, elseSubgraphIndex=0)
    g.refuse("a graph that calls itself", "limit-exceeded", "nested")


def signatures():
    g = Graph()
    second = Graph(g)
    g.model.signatureDefs = []
    for index, (graph, key) in enumerate([(g, "encode"), (second, "decode")]):
        x = graph.input(floats(1, 3), name=f"{key}_x:0", shapeSignature=[-1, 3])
        y = graph.operator("FULLY_CONNECTED", [x, graph.constant(floats(2, 3)), -1], graph.tensor(F32, (1, 2)), "FullyConnected")
        ports = dict(inputs=[table("TensorMap", name="x", tensorIndex=x)], outputs=[table("TensorMap", name="y", tensorIndex=y)])
        g.model.signatureDefs.append(table("SignatureDef", signatureKey=key, subgraphIndex=index, **ports))
    g.check("two signatures")
    for key in ["encode", "decode"]:
        g.check_signature(key, [{"x": floats(1, 3)}])
        g.check_signature(key, [{"x": floats(4, 3)}], inputShapes={"x": [4, 3]})
        g.check_signature(key, [{"x": floats(rows, 3)} for rows in [2, 5]], inputShapes={"x": [-1, 3]})


def one_operator(kind, x, constants, output=F32, options=None, **fields):
    g = Graph()
    g.operator(kind, [g.input(x), *map(g.constant, constants)], g.tensor(output), options, **fields)
    return g


def corners():
    for name, *arguments, fields in [
        ("an axis twice", "SQUEEZE", floats(1, 2, 1), [], F32, "Squeeze", dict(squeezeDims=[0, 0, -1, 2])),
        ("a scalar", "SUM", floats(), [ints(0)], F32, "Reducer", {}),
        ("amounts out of range", "RIGHT_SHIFT", ints([64, -64, 5, 5]), [ints([-1, 40, 32, 1])], I32, {}),
        ("scalars", "SELECT", np.array([True]), [floats(), floats()], {}),
        ("a bias of rank 2", "CONV_2D", floats(1, 3, 3, 2), [floats(2, 1, 1, 2), floats(1, 2)], F32, "Conv2D", dict(strideW=1, strideH=1)),
        ("backwards from before the start", "STRIDED_SLICE", floats(5), [ints([-9]), ints([-20]), ints([-1])], F32, "StridedSlice", {}),
        *[(f"beyond {kind.__name__}", "CAST", F32([1e20, -1e20, 300, -3.5, 3.7]), [], kind, {}) for kind in [I32, np.int16, np.uint8]],
    ]:
        one_operator(*arguments, **fields).check(f"{arguments[0]}: {name}", BUILTIN)


def refusals():
    one_operator("BITCAST", floats(3), [], np.uint8).refuse("BITCAST to a narrower type", "unsupported", "size")
    one_operator("MIRROR_PAD", floats(3), [ints([[1, 1]])], F32, "MirrorPad", mode=2).refuse("a new mode", "unsupported", "mode 2")
    product = one_operator("FULLY_CONNECTED", floats(1, 3), [floats(2, 3)], F32, "FullyConnected", quantSpec=[1])
    product.refuse("a quant_spec", "unsupported", "quant_spec")

    g = main = Graph()
    for depth in range(1, 25):
        flag = g.input(np.array([True]))
        g.operator("IF", [flag, flag], g.tensor(bool), "If", thenSubgraphIndex=depth, elseSubgraphIndex=depth)
        g = Graph(main)
    g.operator("LOGICAL_NOT", [g.input(np.array([True]))], g.tensor(bool))
    main.refuse("graphs that each call the next twice", "limit-exceeded", "expand")

    # Bytes 4 to 7 of the file stand in for options that follow the FlatBuffer.
    g = one_operator("Mine", floats(1), [], custom=b"")
    vars(g.graph.operators[0]).update(largeCustomOptionsOffset=4, largeCustomOptionsSize=4)
    g.refuse("options outside the table", "unsupported", "Mine")


for group in [lstms, spectra, detections, indexing, strided_slices, wide_integers, control_flow, signatures, corners, refusals, nearest_resizing, resized_mediapipe_convolution]:
    group()
