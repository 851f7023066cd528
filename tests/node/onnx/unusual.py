"""Models for onnx-reader.test.mjs, which says what each must do."""

from cases import emit, parse
from onnx import TensorProto, helper


def unary(nodes, more="", opset=18):
    return parse(f"g (float[2] x) => (float[] y) {{ {nodes} }} {more}", opset)


def function(name, nodes):
    return f'<domain: "local", opset_import: ["" : 18, "local" : 1]> {name} (x) => (y) {{ {nodes} }}'


def branches(condition, first, second):
    return f"y = If({condition}) <then_branch = t () => (float[] a) {{ {first} }}, else_branch = e () => (float[] b) {{ {second} }}>"


def with_external_weights():
    model = unary("sum = Add(x, v)  y = Mul(sum, w)")
    for name, offset in [("v", "8"), ("w", "0")]:
        tensor = model.graph.initializer.add(name=name, data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="weights.bin")
        tensor.external_data.add(key="offset", value=offset)
    return model


def with_short_weights():
    model = unary("y = Add(x, w)")
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[2**28], raw_data=bytes(8))
    return model


def with_external_default():
    model = unary("y = local.Shift(x)", function("Shift", "w = Constant<value: tensor = @by>()  y = Add(x, w)"))
    tensor = with_external_weights().graph.initializer[0]
    model.functions[0].attribute_proto.append(helper.make_attribute("by", tensor))
    return model


def with_sparse_weights(shape, count=1, stored=1, index_shape=(1,)):
    model = unary(f"y = Sum(x, {', '.join(f'w{i}' for i in range(count))})")
    for i in range(count):
        values = helper.make_tensor(f"w{i}", TensorProto.INT8, [stored], bytes(stored), raw=True)
        indices = helper.make_tensor("", TensorProto.INT64, index_shape, [0] * index_shape[0])
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, shape))
    return model


DOUBLINGS = [function(f"F{i}", f"a = local.F{i + 1}(x)  y = local.F{i + 1}(a)") for i in range(24)]

MODELS = {
    "doublingFunctions": unary("y = local.F0(x)", "".join(DOUBLINGS) + function("F24", "y = Neg(x)")),
    "hugeSparseWeights": with_sparse_weights([2**27, 2]),
    "manySparseWeights": with_sparse_weights([2**24, 2], count=3),
    # As many values as axes: in 32 bits, the number of their coordinates is 0.
    "deepSparseWeights": with_sparse_weights([1] * 2**16, stored=2**16, index_shape=(0, 0)),
    "noise": parse("""g (float[n] x) => (float[] normal, float[] twin, float[] even, double[] wide) {
        normal = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        twin = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        even = RandomUniform<shape = [200, 200], low = -1.0, high = 3.0>()
        wide = RandomUniformLike<dtype = 11>(x)
    }"""),
    "seededNoise": parse("""g (float[n] x, int64 rounds) => (float[] normal, float[] twin, float[] even, float[] other, float[] looped) {
        normal = RandomNormalLike<seed = 0.0>(x)
        twin = RandomNormalLike<seed = 0.0>(x)
        even = RandomUniformLike<seed = 1.0>(x)
        other = RandomUniformLike<seed = 2.0>(x)
        looped = Loop(rounds, ) <body = b (i, go) => (go, pair) { pair = RandomUniform<seed = 1.0, shape = [2]>() }>
    }"""),
    "coins": parse("g (float[n] x) => (int32[] seeded, float[] loose) { seeded = Bernoulli<seed = 3.0, dtype = 6>(x)  loose = Bernoulli(x) }"),
    "openDice": parse("g (float[2, k] x) => (int32[] y) { y = Multinomial<seed = 4.0, sample_size = 40000>(x) }"),
    "fixedDice": parse("g (float[2, 4] x) => (int64[] y) { y = Multinomial<dtype = 7, sample_size = 40000>(x) }"),
    "wholeNoise": unary("y = RandomUniformLike<dtype = 6>(x)"),
    "externalDefault": with_external_default(),
    "givenScale": parse("g (float[2] x, float s) => (float[] y) { q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s) }"),
    "unknownOperators": parse(f"g (float[2] x, bool c) => (float[] y) {{ z = local.First(x) {branches('c', 'a = Second(z)', 'b = Third(z)')} }}"),
    "unknownAttribute": unary("y = Relu<strength = 2>(x)"),
    "unknownMode": unary('y = Gelu<approximate = "cubic">(x)', opset=20),
    "unknownType": unary("y = Cast<to = 14>(x)"),
    "newOpset": unary("y = Relu(x)", opset=99),
    "sequenceInput": parse("g (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }"),
    "sequenceOutput": parse("g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x) }"),
    "sequenceForTensor": unary("s = SequenceConstruct(x)  y = Add(x, s)"),
    "optionalForTensor": unary("o = Optional(x)  y = Neg(o)"),
    "sequenceOrTensor": parse(f"g (float[2] x, bool c) => (float[] y) {{ {branches('c', 'a = SequenceConstruct(x)', 'b = Neg(x)')} }}"),
    "sequenceInScan": unary("s = SequenceEmpty()  y = Scan(s, x) <num_scan_inputs = 1, body = b (u, v) => (u) { w = Neg(v) }>"),
    "missingPosition": unary("s = SplitToSequence(x)  n = SequenceLength(s)  y = SequenceAt(s, n)"),
    "longSequence": unary(f"s = SequenceConstruct(x{', x' * 4096})  y = SequenceLength(s)"),
    "wrongAttributeType": unary("y = Softmax<axis = 0.5>(x)"),
    "missingTensor": unary("y = Add(x, nowhere)"),
    "cycle": unary("y = Add(x, z)  z = Neg(y)"),
    "shapeClash": unary("w = Constant<value_floats = [1.0, 2.0, 3.0]>()  y = Add(x, w)"),
    "shortWeights": with_short_weights(),
    "recursion": unary("y = local.Again(x)", function("Again", "y = local.Again(x)")),
    "externalWeights": with_external_weights(),
    "knownCondition": unary(f"c = Constant<value = bool {{1}}>() {branches('c', 'a = Neg(x)', 'b = Unheard(x)')}"),
    "invalidBranch": parse(f"g (float[2] x, bool c) => (float[] y) {{ {branches('c', 'a = Squeeze<axes = [0]>(x)', 'b = Neg(x)')} }}", 11),
    "indices": parse("""
        g (float[3] x, int64[1] i, int64[1, 1] j, int64[1] k) => (float[] y) {
            a = Gather(x, i)
            b = ScatterND(x, j, a)
            y = GatherElements(b, k)
        }"""),
    "image": parse("""
        g (float[batch, 2, 1, width] x, float[1, 2, 1, 1] w, bool c) => (float[] y) <float[1, 2, 1, 1] w = {1, 10}> {
            [convolve] sum = Conv(x, w)
            same = Identity(sum)
            y = If(c) <then_branch = t () => (float[] a) { [inner] a = Neg(same) }, else_branch = e () => (float[] b) { b = Abs(same) }>
        }"""),
}

for name, model in MODELS.items():
    emit(name, model, [])
