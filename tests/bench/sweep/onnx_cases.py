"""One-operator ONNX models, in small, large and awkward sizes."""

import numpy as np
from files import Input, noise, random, save, sizes, weights, whole
from onnx import TensorProto, helper, numpy_helper, shape_inference

TENSORS = [(1, 16), (7, 13, 31), (1, 64, 112, 112)]
IMAGES = [(1, 8, 8, 8), (1, 1, 251, 257), (32, 13, 17, 19), (1, 64, 112, 112)]
ROWS = [(1, 10), (100003, 3), (509, 1009), (1, 50257)]


def ints(*values):
    return np.array(values, np.int64)


def case(operator, *operands, note="", outputs=1, opset=21, domain="", tolerance=1e-3, **attributes):
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    inputs = {name: x for name, x in zip(names, operands) if isinstance(x, Input)}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, domain=domain, **attributes)],
        operator,
        [helper.make_tensor_value_info(name, getattr(TensorProto, x.type.replace("float32", "float").replace("float64", "double").upper()), x.shape) for name, x in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in zip(names, operands) if isinstance(x, np.ndarray)],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = shape_inference.infer_shapes(helper.make_model(graph, ir_version=10, opset_imports=opsets))
    given = ", ".join(sizes(x.shape) + ("" if x.type == "float32" else f" {x.type}") for x in inputs.values())
    save(f"{operator} {given}{note and ', ' + note}", ".onnx", model, inputs, tolerance)


def convolutions():
    def conv(shape, outputs, kernel, stride=1, group=1, dilation=1, operator="Conv"):
        axes = len(shape) - 2
        channels = (outputs, shape[1] // group) if operator == "Conv" else (shape[1], outputs // group)
        note = f"{outputs} of {sizes([kernel] * axes)}, stride {stride}, dilation {dilation}, {group} groups"
        layout = dict(strides=[stride] * axes, dilations=[dilation] * axes, pads=[(kernel - 1) // 2 * dilation] * 2 * axes)
        case(operator, noise(*shape), weights(*channels, *[kernel] * axes), weights(outputs), note=note, group=group, **layout)

    conv((1, 4, 8, 8), 4, 3)
    conv((1, 3, 224, 224), 32, 3, stride=2)
    conv((1, 3, 224, 224), 64, 7, stride=2)
    conv((1, 3, 224, 224), 192, 16, stride=16)
    conv((1, 64, 56, 56), 64, 3)
    conv((1, 64, 56, 56), 128, 1)
    conv((1, 512, 7, 7), 512, 3)
    conv((1, 13, 37, 41), 17, 3)
    conv((64, 8, 14, 14), 16, 3)
    conv((1, 32, 64, 64), 32, 3, dilation=4)
    conv((1, 32, 128, 128), 1, 3)
    conv((1, 32, 128, 128), 1, 1)
    conv((1, 32, 128, 128), 3, 3)
    conv((1, 1, 251, 257), 1, 5)
    conv((1, 1, 128, 128), 16, 3)
    conv((1, 16, 32, 32), 16, 15)
    conv((1, 128, 28, 28), 128, 3, group=32)
    conv((1, 96, 56, 56), 96, 3, group=96)
    conv((1, 96, 112, 112), 96, 3, stride=2, group=96)
    conv((1, 96, 28, 28), 96, 7, group=96)
    conv((1, 3, 251, 257), 3, 5, group=3)
    conv((1, 64, 32, 32), 64, 31, group=64)
    conv((1, 1, 16000), 64, 251, stride=10)
    conv((1, 1, 16000), 1, 127)
    conv((1, 80, 1000), 128, 3)
    conv((1, 128, 2000), 128, 11)
    conv((1, 64, 2000), 64, 7, dilation=3)
    conv((1, 256, 500), 256, 31, group=256)
    conv((1, 8, 16, 32, 32), 16, 3)
    conv((1, 32, 8, 14, 14), 32, 3, group=32)
    case("Conv", noise(1, 32, 32, 32), noise(32, 32, 3, 3))
    case("Conv", noise(1, 64, 31, 31), noise(64, 1, 7, 7), group=64)
    for shape, outputs, kernel, stride, group in [
        ((1, 64, 28, 28), 32, 4, 2, 1),
        ((1, 16, 128, 128), 1, 2, 2, 1),
        ((1, 128, 200), 64, 16, 8, 1),
        ((1, 32, 32, 32), 32, 4, 2, 32),
        ((1, 16, 8, 16, 16), 8, 2, 2, 1),
    ]:
        conv(shape, outputs, kernel, stride, group, operator="ConvTranspose")


def products():
    for rows, depth, columns in [(1, 16, 16), (1, 1024, 1000), (128, 384, 1536), (37, 101, 53), (10007, 3, 3), (512, 512, 1), (2, 4096, 2)]:
        case("MatMul", noise(rows, depth), weights(depth, columns), note=f"{columns} columns")
        case("MatMul", noise(rows, depth), noise(depth, columns))
    case("MatMul", noise(12, 128, 64), noise(12, 64, 128))
    case("MatMul", noise(4096, 4, 4), noise(4096, 4, 4))
    case("MatMul", noise(64, 64), whole(64, 64, type="float32"), note="whole numbers")
    case("Gemm", noise(256, 64), weights(128, 256), weights(128), transA=1, transB=1)
    case("Gemm", noise(1, 384), noise(2000, 384), transB=1)
    case("Einsum", noise(8, 64, 32), noise(8, 64, 32), equation="bid,bjd->bij")
    bytes_ = whole(128, 384, type="uint8", high=255)
    case("MatMulInteger", bytes_, random.integers(-63, 64, (384, 384), np.int8))
    case("MatMulInteger", bytes_, whole(384, 128, type="uint8", high=255))
    for queries, keys in [(1, 512), (197, 197)]:
        case("Attention", noise(1, 6, queries, 64), noise(1, 6, keys, 64), noise(1, 6, keys, 64), opset=23)
    for operator, gates in [("LSTM", 4), ("GRU", 3), ("RNN", 1)]:
        for steps, batch, units in [(1, 1, 16), (100, 1, 128), (23, 13, 61)]:
            matrices = [weights(1, gates * units, units) * 4 for _ in range(2)]
            case(operator, noise(steps, batch, units), *matrices, hidden_size=units)
    matrices = [weights(2, 256, 64) * 4 for _ in range(2)]
    lengths = whole(4, type="int32", low=10, high=50)
    case("LSTM", noise(50, 4, 64), *matrices, None, lengths, hidden_size=64, direction="bidirectional")


def elementwise():
    for shape in TENSORS:
        for operator in ["Relu", "Sigmoid", "Sin"]:
            case(operator, noise(*shape))
        for operator in ["Add", "Pow"]:
            case(operator, noise(*shape, low=0.1), noise(*shape))
    shape = (61, 1009)
    functions = "Tanh Erf Gelu Mish Softplus Softsign Elu Selu Celu HardSwish LeakyRelu Exp Abs Floor Round Sign Not"
    for operator in (functions + " Cos Tan Atan Asin Acos Sinh Cosh Asinh Atanh IsNaN IsInf").split():
        case(operator, whole(*shape, type="bool", high=1) if operator == "Not" else noise(*shape, low=-0.9, high=0.9))
    for operator in ["Log", "Sqrt", "Reciprocal", "Acosh"]:
        case(operator, noise(*shape, low=1, high=9))
    for operator in ["Div", "Max", "Less", "PRelu"]:
        case(operator, noise(*shape), noise(*shape, low=0.1))
    case("Mod", noise(*shape), noise(*shape, low=0.1), fmod=1)
    for exponent in [2, 3, 0.5, 0.75]:
        case("Pow", noise(*shape, low=0), np.array(exponent, np.float32), note=f"to {exponent}")
    for a, b in [((1, 64, 56, 56), (64, 1, 1)), ((50021, 3), (3,)), ((50021, 3), (50021, 1)), ((307, 1), (1, 311)), ((31, 1, 37, 2), (1, 29, 1, 2))]:
        case("Mul", noise(*a), noise(*b))
    for kind in ["int32", "int64", "float64"]:
        for operator in ["Add", "Mul", "Div", "Equal", "Max"]:
            case(operator, whole(*shape, type=kind), whole(*shape, type=kind, low=1))
    case("Mod", whole(*shape), whole(*shape, low=1))
    case("BitwiseAnd", whole(*shape, type="int32"), whole(*shape, type="int32"))
    flags = whole(*shape, type="bool", high=1)
    case("And", flags, flags)
    case("Where", flags, noise(*shape), noise(*shape))
    case("Where", flags, whole(*shape), whole(*shape))
    for source, target in [("uint8", "FLOAT"), ("int64", "FLOAT"), ("float32", "INT64"), ("float32", "INT32"), ("float32", "UINT8"), ("float32", "BOOL"), ("bool", "INT64"), ("int64", "INT32"), ("float32", "DOUBLE")]:
        case("Cast", whole(*shape, type=source, high=1 if source == "bool" else 100), to=getattr(TensorProto, target), note=f"to {target.lower()}")
    scale, zero = np.array(0.01, np.float32), np.array(128, np.uint8)
    case("QuantizeLinear", noise(*shape), scale, zero)
    case("DequantizeLinear", whole(*shape, type="uint8"), scale, zero)
    case("DynamicQuantizeLinear", noise(*shape), outputs=3)


def windows():
    for shape in IMAGES:
        case("MaxPool", noise(*shape), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, note="3x3")
        case("AveragePool", noise(*shape), kernel_shape=[2, 2], strides=[2, 2], note="2x2")
        case("GlobalAveragePool", noise(*shape))
        for mode in ["nearest", "linear"]:
            case("Resize", noise(*shape), None, np.array([1, 1, 2, 2], np.float32), mode=mode, note=mode)
    case("MaxPool", noise(1, 128, 20, 20), kernel_shape=[13, 13], pads=[6] * 4, note="13x13")
    case("MaxPool", noise(1, 64, 4001), kernel_shape=[4], strides=[4], note="4")
    case("MaxPool", noise(1, 16, 16, 32, 32), kernel_shape=[2] * 3, strides=[2] * 3, note="2x2x2")
    case("AveragePool", noise(1, 16, 16, 32, 32), kernel_shape=[3] * 3, pads=[1] * 6, note="3x3x3")
    case("LpPool", noise(1, 32, 56, 56), kernel_shape=[2, 2], strides=[2, 2])
    case("Resize", noise(1, 3, 480, 640), None, None, ints(1, 3, 224, 224), mode="linear", note="down")
    case("Resize", noise(1, 3, 240, 320), None, None, ints(1, 3, 224, 224), mode="cubic", note="cubic")
    case("Resize", noise(1, 64, 200), None, None, ints(1, 64, 1600), mode="linear", note="1-D")
    case("GridSample", noise(1, 32, 64, 64), noise(1, 64, 64, 2))
    case("GridSample", noise(1, 3, 128, 128), noise(1, 128, 128, 2), mode="nearest")



def lines():
    for shape in ROWS:
        case("Softmax", noise(*shape))
        case("LayerNormalization", noise(*shape), weights(shape[-1]), weights(shape[-1]))
        for axis in [0, 1]:
            case("ReduceSum", noise(*shape, low=0), ints(axis), note=f"axis {axis}")
        case("ArgMax", noise(*shape), axis=1)
        case("TopK", noise(*shape), ints(min(shape[1] - 1, 50)), outputs=2)
        case("CumSum", noise(*shape), np.array(1, np.int64))
    image = noise(1, 21, 128, 128)
    for operator in ["Softmax", "LogSoftmax", "ArgMax", "ArgMin", "LpNormalization", "Hardmax"]:
        case(operator, image, axis=1, note="channels")
    for operator in ["ReduceMean", "ReduceMax", "ReduceProd", "ReduceL2", "ReduceLogSumExp"]:
        case(operator, noise(509, 211), ints(1))
    case("ReduceMean", image, ints(0, 2), note="axes 0 and 2")
    case("ReduceSum", whole(509, 211), ints(1))
    case("ReduceMax", whole(509, 211, type="int32"), ints(1))
    case("CumSum", whole(8, 512), np.array(1, np.int64))
    case("CumSum", noise(509, 211), np.array(0, np.int64), note="axis 0")
    case("TopK", noise(1, 8400), ints(8400), outputs=2, note="all")
    image, channels = noise(1, 32, 56, 56), np.abs(weights(32))
    case("BatchNormalization", image, *[channels] * 4)
    case("InstanceNormalization", image, channels, channels)
    case("GroupNormalization", image, channels, channels, num_groups=8)
    case("RMSNormalization", noise(128, 576), weights(576), opset=23)
    case("LRN", image, size=5)
    case("DFT", noise(64, 512, 1), np.array(512, np.int64), np.array(1, np.int64))
    case("DFT", noise(64, 400, 1), np.array(400, np.int64), np.array(1, np.int64), onesided=1)
    case("STFT", noise(1, 16000, 1), np.array(160, np.int64), np.hanning(512).astype(np.float32), onesided=1)


def moves():
    for shape, order in [((4, 4), (1, 0)), ((509, 1009), (1, 0)), ((1, 3, 224, 224), (0, 2, 3, 1)), ((1, 224, 224, 3), (0, 3, 1, 2)), ((1, 128, 12, 64), (0, 2, 1, 3)), ((7, 11, 13, 5, 3), (4, 2, 0, 3, 1))]:
        case("Transpose", noise(*shape), perm=order, note=f"to {''.join(map(str, order))}")
    case("Transpose", whole(1, 224, 224, 3, type="uint8"), perm=(0, 3, 1, 2))
    case("Transpose", whole(211, 307))
    for shape in [(1, 16), (20011, 2), (128, 1024)]:
        case("Concat", noise(*shape), noise(*shape), axis=1)
        case("Split", noise(*shape), axis=1, num_outputs=2, outputs=2)
        case("Slice", noise(*shape), ints(1), ints(9999), ints(1), ints(2), note="every other")
    image = noise(1, 16, 64, 64)
    for mode in ["constant", "reflect", "edge"]:
        case("Pad", image, ints(0, 0, 3, 3, 0, 0, 3, 3), mode=mode, note=mode)
    case("Slice", image, ints(-1), ints(-99), ints(3), ints(-1), note="reversed")
    case("Reshape", image, ints(16, -1))
    case("Expand", noise(211, 1), ints(211, 307))
    case("Tile", noise(61, 3), ints(31, 17))
    case("DepthToSpace", image, blocksize=2, mode="CRD")
    case("SpaceToDepth", image, blocksize=2)
    case("Trilu", noise(256, 256))
    case("OneHot", whole(512), np.array(101, np.int64), np.array([0, 1], np.float32))
    case("Shape", image)


def indexing():
    case("Gather", weights(5000, 384), whole(1, 128, high=4999), note="rows of 384")
    case("Gather", noise(5000), whole(20011, high=4999))
    case("Gather", noise(211, 307), whole(101, high=306), axis=1)
    case("GatherElements", noise(211, 307), whole(211, 101, high=306), axis=1)
    case("GatherND", noise(101, 101, 8), whole(5003, 2))
    rows = random.permutation(1000)[:300].reshape(300, 1)
    case("ScatterND", noise(1000, 64), rows, noise(300, 64))
    case("ScatterElements", noise(211, 307), whole(211, 101, high=306), noise(211, 101), axis=1, reduction="add")
    case("NonZero", whole(211, 307, type="bool", high=1))
    case("Compress", noise(5003, 4), whole(5003, type="bool", high=1), axis=0)
    case("Unique", whole(5003, high=999))
    for boxes, classes in [(100, 1), (8400, 1), (1000, 20)]:
        thresholds = [np.array([value], np.float32) for value in (0.45, 0.5)]
        case("NonMaxSuppression", noise(1, boxes, 4, low=0), noise(1, classes, boxes, low=0), ints(100), *thresholds)


GROUPS = [convolutions, products, elementwise, windows, lines, moves, indexing]
