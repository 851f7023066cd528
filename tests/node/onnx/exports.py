"""What PyTorch's exporters and onnxruntime's optimizer write. onnxruntime gives the expected values."""

import itertools

import numpy as np
from cases import choose, floats, model_for, random
from reference import check


def case(body, xs, constants="", outputs="y", **more):
    """The input x takes each of `xs`, and is open wherever those differ."""
    varying = [axis for axis, sizes in enumerate(zip(*(x.shape for x in xs))) if len(set(sizes)) > 1]
    model = model_for(body, {"x": xs[0], **more}, constants, {"x": varying}, outputs, opset=21)
    check(f"{body} {constants}", model, *({"x": x, **more} for x in xs))


def fused():
    xs = [floats(2, 3, 5, 6)]
    operands = {"w": floats(4, 3, 3, 3), "b": floats(4), "z": floats(2, 4, 3, 4)}
    for name, parameters in [("Relu", []), ("Sigmoid", []), ("Tanh", []), ("LeakyRelu", [0.3]), ("HardSigmoid", [0.1, 0.4]), ("Clip", [-1.0, 2.0])]:
        listed = f", activation_params = {parameters}" if parameters else ""
        for inputs in ["w", "w, b", "w, b, z"]:
            case(f'y = com.microsoft.FusedConv<activation = "{name}"{listed}>(x, {inputs})', xs, **operands)
    case("y = com.microsoft.FusedConv(x, w, b, z)", xs, **operands)
    for name, parameters in [
        *((name, {}) for name in ["Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"]),
        *((name, {"alpha": 0.3}) for name in ["Elu", "LeakyRelu", "ThresholdedRelu"]),
        ("HardSigmoid", {"alpha": 0.1, "beta": 0.4}),
        ("Selu", {"alpha": 0.3, "gamma": 2.0}),
    ]:
        listed = "".join(f", activation_{key} = {value}" for key, value in parameters.items())
        body = f'y = com.microsoft.FusedGemm<alpha = 0.5, beta = 2.0, transB = 1, activation = "{name}"{listed}>(x, w, b)'
        case(body, [floats(3, 5), floats(1, 5)], w=floats(4, 5), b=floats(4))


def sequences():
    numbers = "<int64 zero = {0}, int64 one = {1}, int64 three = {3}, int64 back = {-1}, int32[3] sizes = {2, 0, 5}>"
    split = "s = SplitToSequence<axis = 1>(x, three)"
    for body in [
        f"{split}  y = SequenceAt(s, back)",
        f"{split}  y = SequenceLength(s)",
        "s = SplitToSequence<axis = -1, keepdims = 0>(x)  y = ConcatFromSequence<axis = 0, new_axis = 1>(s)",
        "s = SplitToSequence<axis = -1, keepdims = 0>(x, one)  y = SequenceAt(s, three)",
        "s = SplitToSequence<axis = -1>(x)  y = ConcatFromSequence<axis = -1, new_axis = 1>(s)",
        "s = SplitToSequence<axis = 1, keepdims = 0>(x, sizes)  y = SequenceAt(s, back)",
        f"{split}  t = SequenceErase(s, one)  u = SequenceInsert(t, x, back)  y = ConcatFromSequence<axis = 1>(u)",
        f"{split}  t = SequenceErase(s)  u = Identity(t)  a = ConcatFromSequence<axis = 1>(u)  b = SequenceAt(s, back)  y = Concat<axis = 1>(b, a)",
        "e = SequenceEmpty()  n = Neg(x)  s = SequenceInsert(e, x)  t = SequenceInsert(s, n)  y = ConcatFromSequence<axis = 0>(t)",
        "n = Neg(x)  s = SequenceConstruct(x, n, x)  t = SequenceInsert(s, n, zero)  y = ConcatFromSequence<axis = 1, new_axis = 1>(t)",
    ]:
        case(body, [floats(2, 7), floats(3, 7)], numbers)
    branches = "then_branch = t () => (float[] a) { a = SequenceAt(s, one) }, else_branch = e () => (float[] b) { b = ConcatFromSequence<axis = 1>(s) }"
    for condition in [True, False]:
        case(f"{split}  y = If(c) <{branches}>", [floats(2, 7)], numbers, c=np.array(condition))
    case("s = SplitToSequence(x, given)  y = SequenceAt(s, one)", [floats(5, 2)], numbers, given=np.int64([1, 4]))


def indices():
    for _ in range(24):
        axes = choose(1, 2, 2, 3)
        lists = lambda count, *options: [choose(*options) for _ in range(count)]  # noqa: E731
        explicit = f"pads = {lists(2 * axes, 0, 1)}, dilations = {lists(axes, 1, 2)}, ceil_mode = {choose(0, 1)}"
        padding = choose(explicit, explicit, 'auto_pad = "SAME_UPPER"', 'auto_pad = "SAME_LOWER"')
        window = f"kernel_shape = {lists(axes, 2, 3)}, strides = {lists(axes, 1, 2)}, storage_order = {choose(0, 1)}"
        # Few values, so that there are ties.
        kind = choose(np.float32, np.int8)
        xs = [random.integers(-4, 0, (batch, 3, *lists(axes, 5, 6, 7))).astype(kind) for batch in choose([2], [1, 2])]
        case(f"y, i = MaxPool<{window}, {padding}>(x)", xs, outputs="y, i")
    window = "kernel_shape = [2, 2], strides = [2, 2]"
    pool = f"a, i = MaxPool<{window}>(x)"
    case(f"{pool}  y = MaxUnpool<{window}>(a, i)", [floats(2, 3, 4, 6), floats(1, 3, 8, 2)])
    case(f"{pool}  s = Shape(x)  y = MaxUnpool<{window}>(a, i, s)", [floats(2, 3, 5, 7), floats(1, 3, 4, 3)])
    window = "kernel_shape = [3], strides = [2], pads = [1, 1]"
    case(f"a, i = MaxPool<{window}>(x)  y = MaxUnpool<{window}>(a, i)", [floats(2, 3, 7)])


def negative_scales():
    integers = [random.integers(-128, 128, (1, 3, 4, 4)).astype(np.int8)]
    for constants in ["<float s = {-0.1}, int8 z = {3}>", "<float[3] s = {-0.1, 0.2, -0.3}, int8[3] z = {3, 0, -7}>"]:
        case("y = DequantizeLinear(x, s, z)", integers, constants)
        case("y = QuantizeLinear(x, s, z)", [floats(1, 3, 4, 4) * 9], constants)
        for middle in ["MaxPool<kernel_shape = [2, 2]>", "Relu"]:
            case(f"a = DequantizeLinear(x, s, z)  b = {middle}(a)  y = QuantizeLinear(b, s, z)", integers, constants)
    constants = "<float[2] s = {-0.1, 0.2}, int8[3, 2] w = {1, -2, 30, 4, -128, 127}>"
    case("a = DequantizeLinear(w, s)  y = MatMul(x, a)", [floats(4, 3)], constants)


def aligned_corners():
    for mode, scales in itertools.product(["nearest", "linear", "cubic"], ["0.5, 0.5", "1.3, 0.7", "2.05, 1.05", "0.1, 2.5"]):
        body = f'y = Resize<mode = "{mode}", coordinate_transformation_mode = "align_corners">(x, "", s)'
        case(body, [floats(1, 4, 15, 15), floats(1, 4, 12, 9)], f"<float[4] s = {{1, 1, {scales}}}>")


for group in [fused, sequences, indices, negative_scales, aligned_corners]:
    group()
