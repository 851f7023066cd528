"""Resource variables, and the rare operators with variable tensors. ai-edge-litert gives the expected values."""

import itertools

import numpy as np
from writer import Graph, emit, run_in_turn

from cases import floats, random

F32, I32 = np.float32, np.int32


def feeds_for(g):
    fresh = lambda x: floats(*x.shape) if x.dtype == F32 else random.integers(-128, 128, x.shape).astype(x.dtype)
    return [{name: np.asarray(fresh(x)) for name, x in g.feed.items()} for _ in range(5)]


def check(g, name, **details):
    g.check_runs(name, feeds_for(g), **details)


class Program(Graph):
    def handle(self, name):
        return self.operator("VAR_HANDLE", [], self.tensor("RESOURCE"), "VarHandle", container="", sharedName=name)

    def handle_input(self):
        self.graph.inputs.append(self.tensor("RESOURCE"))
        return self.graph.inputs[-1]

    def read(self, handle, shape=(3,), *steps, dtype=F32):
        return self.operator("READ_VARIABLE", [handle], self.tensor(dtype, shape, *steps))

    def assign(self, handle, value):
        self.operator("ASSIGN_VARIABLE", [handle, value], [])

    def add(self, a, b, dtype=F32, shape=(3,)):
        return self.operator("ADD", [a, b], self.tensor(dtype, shape), "Add")

    def start(self, *steps, **values):
        first = Program(self)
        for name, value in values.items():
            first.assign(first.handle(name), first.constant(value, *steps))
        self.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=first.index)

    def give(self, *outputs):
        self.graph.outputs = list(outputs)
        return self


def delay_line(first, *steps):
    g = Program()
    x = g.input(first[:2], *steps, name="x")
    g.start(*steps, line=first)
    line = g.handle("line")
    y = g.tensor(first.dtype, (6,), *steps, name="y")
    g.operator("CONCATENATION", [g.read(line, (4,), *steps, dtype=first.dtype), x], y, "Concatenation")
    g.assign(line, g.operator("SLICE", [y, g.ints([2]), g.ints([4])], g.tensor(first.dtype, (4,), *steps)))
    return g.give(y)


def variables():
    check(delay_line(F32([1, 2, 3, 4])), "a variable with a first value")
    check(delay_line(np.zeros(4, F32)), "a variable of zeros")
    for first in [np.int8([0, 0, 0, 0]), np.int8([5, 5, 5, 5]), np.int8([1, -2, 3, 4])]:
        check(delay_line(first, 0.5, 5), f"a quantized variable from {first}")

    g = Program()
    g.start(weights=floats(30, 3))
    g.operator("FULLY_CONNECTED", [g.input(floats(1, 3)), g.read(g.handle("weights"), (30, 3)), -1], g.tensor(F32), "FullyConnected")
    check(g, "a variable that no run assigns")

    g = Program()
    g.assign(g.handle("kept"), g.input(floats(3)))
    g.add(g.read(g.handle("kept")), g.read(g.handle("kept")))
    check(g, "a variable with no first value")

    # The sum comes back as zeros at times, which must not bring back its first value.
    g = Program()
    g.start(count=np.asarray(I32(-2)))
    count = g.add(g.read(g.handle("count"), (), dtype=I32), g.input(np.asarray(I32(1))), I32, ())
    g.assign(g.handle("count"), count)
    g.give(count).check_runs("a counter that passes zero", [g.feed] * 5)


def choice(g, x, total, step):
    """Adds `step` to `total` if the first of x is positive. The branch finds `step` by its name."""
    then, otherwise = Program(g), Program(g)
    handle = then.handle_input()
    then.assign(handle, then.add(then.read(handle), then.read(then.handle(step))))
    otherwise.handle_input()
    first = g.operator("SLICE", [x, g.ints([0]), g.ints([1])], g.tensor(F32, (1,)))
    is_positive = g.operator("GREATER", [first, g.constant(F32([0]))], g.tensor(bool, (1,)))
    g.operator("IF", [is_positive, total], [], "If", thenSubgraphIndex=then.give().index, elseSubgraphIndex=otherwise.index)


def control_flow():
    g = Program()
    x = g.input(floats(3))
    g.start(total=floats(3), step=floats(3))
    choice(g, x, g.handle("total"), "step")
    g.read(g.handle("total"))
    check(g, "variables in an IF")

    for rounds in [0, 3]:
        g = Program()
        x = g.input(floats(3))
        g.start(total=floats(3), step=floats(3), rounds=np.asarray(I32(rounds)), other=floats(3))
        test, body = Program(g), Program(g)
        declare = lambda h: [h.input(np.asarray(I32(0))), h.handle_input(), h.handle_input(), h.input(floats(3))]
        test.operator("LESS", [declare(test)[0], test.read(test.handle("rounds"), (), dtype=I32)], test.tensor(bool))
        count, total, step, value = declare(body)
        body.assign(step, body.add(body.read(step), value))
        choice(body, value, total, "step")
        body.give(body.add(count, body.ints(1), I32, ()), total, step, value)
        outputs = [g.tensor(I32), g.tensor("RESOURCE"), g.tensor("RESOURCE"), g.tensor(F32, (3,))]
        operands = [g.ints(0), g.handle("total"), g.handle("step"), x]
        g.operator("WHILE", operands, outputs, "While", condSubgraphIndex=test.index, bodySubgraphIndex=body.index)
        g.give(g.read(outputs[1]), g.read(g.handle("step")), g.read(g.handle("other")))
        check(g, f"variables in a WHILE of {rounds} rounds")

    g = Program()
    inner = Program(g)
    g.start(total=floats(3))
    total = inner.add(inner.read(inner.handle("total")), inner.input(floats(3)))
    inner.assign(inner.handle("total"), total)
    g.composite("mine", [g.input(floats(3))], g.tensor(F32, (3,)), inner.give(total))
    check(g, "a variable in a composite")


def refusals():
    g = Program()
    g.add(g.read(g.handle("lost")), g.input(floats(3)))
    g.refuse("a variable that is never assigned", "invalid-model", "'lost'", "before it has a value")

    g = Program()
    g.start(log=floats(3))
    longer = g.operator("CONCATENATION", [g.read(g.handle("log")), g.input(floats(3))], g.tensor(F32), "Concatenation")
    g.assign(g.handle("log"), longer)
    g.give(longer).refuse("a variable that grows", "unsupported", "'log'", "shape")

    g = Program()
    g.read(g.ints(7))
    g.refuse("a handle of nothing", "invalid-model", "handle")

    g = Program()
    first = Program(g)
    first.assign(first.handle("noise"), first.operator("RANDOM_UNIFORM", [first.ints([3])], first.tensor(F32), "Random"))
    g.operator("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=first.index)
    g.read(g.handle("noise"))
    g.refuse("a random first value", "unsupported", "CALL_ONCE", "random")


def weights(g, *shape, is_hybrid=False):
    return g.constant(random.integers(-127, 128, shape, np.int8), 1 / 256) if is_hybrid else g.constant(floats(*shape) / 2)


def state(g, *shape):
    return g.tensor(F32, shape, isVariable=True)


def check_sequence(g, name, **details):
    """Such an operator starts from zeros in each run, unless its state is asked for."""
    feeds = feeds_for(g)[:2]
    emit(name, g, [run_in_turn(g.SerializeToString(), [feed])[0] for feed in feeds], **details)
    g.check_runs(f"{name}, with state", feeds, options={"state": "auto"}, **details)


def svdfs():
    for rank, memory, activation, is_hybrid in [(1, 4, 0, False), (2, 3, 1, False), (3, 1, 0, False), (2, 4, 1, True)]:
        g = Graph()
        filters = 3 * rank
        operands = [g.input(floats(2, 5)), *(weights(g, filters, size, is_hybrid=is_hybrid) for size in [5, memory])]
        operands += [g.constant(floats(3)) if activation else -1, state(g, 2, filters * memory)]
        g.operator("SVDF", operands, g.tensor(F32), "SVDF", rank=rank, fusedActivationFunction=activation)
        check(g, f"SVDF {rank} {memory} {is_hybrid}", within=0.02 if is_hybrid else None)
    g = Graph()
    operands = [
        g.input(np.zeros((2, 5), np.int8), 1 / 64, 3),
        weights(g, 6, 5, is_hybrid=True),
        g.constant(random.integers(-500, 500, (6, 4), np.int16), 2.0**-10),
        g.constant(random.integers(-(2**20), 2**20, 3, I32), 2.0**-20),
        g.tensor(np.int16, (2, 24), 2.0**-10, isVariable=True),
    ]
    g.operator("SVDF", operands, g.tensor(np.int8, (), 1 / 32, -5), "SVDF", rank=2, fusedActivationFunction=1)
    check(g, "SVDF on integers", within=1)


def rnn_cell(g, features, units, is_hybrid=False):
    return [*(weights(g, units, size, is_hybrid=is_hybrid) for size in [features, units]), g.constant(floats(units)), state(g, 2, units)]


def lstm_cell(g, features, is_fancy):
    """With no input gate, but with peepholes and a projection, if it is fancy."""
    outputs = 3 if is_fancy else 4
    gates = lambda *shape, count=4: [-1 if is_fancy and gate == 0 else weights(g, *shape) for gate in range(count)]
    extras = (gates(4, count=3), [weights(g, 3, 4), weights(g, 3)]) if is_fancy else ([-1] * 3, [-1] * 2)
    return [*gates(4, features), *gates(4, outputs), *extras[0], *gates(4), *extras[1]], [state(g, 2, outputs), state(g, 2, 4)]


def sequence(g, features, is_time_major):
    return g.input(floats(*((3, 2) if is_time_major else (2, 3)), features))


def one_way():
    for activation, is_hybrid in [(0, False), (1, False), (2, False), (3, False), (4, False), (4, True)]:
        within = 0.03 if is_hybrid else None
        g = Graph()
        g.operator("RNN", [g.input(floats(2, 5)), *rnn_cell(g, 5, 4, is_hybrid)], g.tensor(F32), "RNN", fusedActivationFunction=activation)
        g.check_runs(f"RNN {activation} {is_hybrid}", [{"t0": floats(2, 5) * (1 if is_hybrid else 4)} for _ in range(3)], within=within)
        g = Graph()
        operands = [sequence(g, 5, activation % 2), *rnn_cell(g, 5, 4, is_hybrid)]
        g.operator("UNIDIRECTIONAL_SEQUENCE_RNN", operands, g.tensor(F32), "SequenceRNN", timeMajor=activation % 2, fusedActivationFunction=activation)
        check_sequence(g, f"UNIDIRECTIONAL_SEQUENCE_RNN {activation} {is_hybrid}", within=within)
    for is_fancy in [False, True]:
        g = Graph()
        g.operator("LSTM", [g.input(floats(2, 5)), *itertools.chain(*lstm_cell(g, 5, is_fancy))], g.tensor(F32), "LSTM", fusedActivationFunction=4, cellClip=0.7 * is_fancy)
        check(g, f"LSTM {is_fancy}")


def two_ways():
    for is_time_major, second in itertools.product([False, True], ["none", "weighted", "backward"]):
        # LiteRT's LSTM looks for its states in the wrong place if it merges the outputs with the batch first.
        merges = is_time_major and second != "weighted"
        common = dict(timeMajor=is_time_major, mergeOutputs=merges, fusedActivationFunction=4)
        outputs = lambda g: [g.tensor(F32) for _ in range(2 - merges)]
        other = lambda g: -1 if second == "none" else sequence(g, 5, is_time_major)

        g = Graph()
        operands = [sequence(g, 5, is_time_major), *rnn_cell(g, 5, 4), *rnn_cell(g, 5, 3), other(g)]
        operands += [weights(g, units, 5) if second == "weighted" else -1 for units in [4, 3]]
        g.operator("BIDIRECTIONAL_SEQUENCE_RNN", operands, outputs(g), "BidirectionalSequenceRNN", **common)
        # With the batch first, LiteRT gives the backward direction the first sequence.
        if is_time_major or second != "backward":
            check_sequence(g, f"BIDIRECTIONAL_SEQUENCE_RNN {is_time_major} {second}")

        g = Graph()
        is_fancy = second == "none" and is_time_major
        (forward, forward_state), (backward, backward_state) = lstm_cell(g, 5, is_fancy), lstm_cell(g, 5, is_fancy)
        operands = [sequence(g, 5, is_time_major), *forward, *backward, *forward_state, *backward_state, other(g)]
        operands += [weights(g, 4, 5) if second == "weighted" else -1 for _ in range(8)]
        g.operator("BIDIRECTIONAL_SEQUENCE_LSTM", operands, outputs(g), "BidirectionalSequenceLSTM", projClip=0.5, **common)
        check_sequence(g, f"BIDIRECTIONAL_SEQUENCE_LSTM {is_time_major} {second}")


for group in [variables, control_flow, refusals, svdfs, one_way, two_ways]:
    group()
