"""Files whose tables refer to one large list or string many times. limits.test.mjs says what each must do."""

import numpy as np
from writer import Graph, emit, schema, table

COUNT, LARGE = 600, 2**17
ONE = np.float32([1])


def shared(entry):
    """Makes the file hold a table once, however many refer to it."""
    pack, offsets = entry.Pack, {}
    entry.Pack = lambda builder: offsets.get(builder) or offsets.setdefault(builder, pack(builder))
    return entry


def summed(g, terms):
    g.operator("ADD_N", [g.input(ONE), *terms], g.tensor(np.float32))
    return g


def weights():
    g = Graph()
    g.constant(np.ones(LARGE, np.float32))
    return summed(g, [g.tensor(np.float32, [LARGE], buffer=1) for _ in range(COUNT)])


def overlapping_weights():
    g = Graph()
    g.constant(np.ones(LARGE // 2, np.float32))
    g.model.buffers += [table("Buffer", offset=4 + i, size=LARGE) for i in range(COUNT)]
    return summed(g, [g.tensor(np.float32, [LARGE // 4], buffer=2 + i) for i in range(COUNT)])


def sparse_weights():
    g = Graph()
    lists = {f"array{name}Type": schema.SparseIndexVector.Int32Vector for name in ["Segments", "Indices"]}
    lists |= dict(arraySegments=table("Int32Vector", values=[0, 1]), arrayIndices=table("Int32Vector", values=[0]))
    sparsity = table("SparsityParameters", traversalOrder=[0], dimMetadata=[table("DimensionMetadata", format=1, **lists)])
    return summed(g, [g.constant(ONE, shape=[2**23], sparsity=sparsity) for _ in range(3)])


def names():
    g = Graph()
    g.constant(ONE, name="n" * LARGE)
    g.graph.tensors = [shared(g.graph.tensors[0])] * COUNT
    return summed(g, range(COUNT))


def scales():
    g = Graph()
    return summed(g, [g.constant(np.ones(LARGE // 8, np.int8), np.ones(LARGE // 8))] * COUNT)


def operator_names():
    g = Graph()
    g.operator("n" * LARGE, [g.input(ONE)], g.tensor(np.float32), custom=b"")
    g.graph.operators = [shared(g.graph.operators[0])] * COUNT
    return g


def graphs():
    g = summed(Graph(), [])
    g.graph.tensors += [shared(table("Tensor"))] * COUNT
    g.model.subgraphs = [shared(g.graph)] * COUNT
    return g


emit("weights", weights(), [])
for make in [overlapping_weights, sparse_weights, names, scales, operator_names]:
    make().refuse(make.__name__, "limit-exceeded", "shared data")
graphs().refuse("graphs", "invalid-model", "damaged")
