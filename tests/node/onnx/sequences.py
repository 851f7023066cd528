"""Sequences and optionals that only a run decides. onnxruntime gives the expected values.

The arguments FIRST COUNT give only the random programs of those seeds.
"""

import itertools
import sys

import numpy as np
from cases import floats, model_for
from reference import check

NUMBERS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 back = {-1}, int64[1] first = {0},
    int64[1] second = {1}, int64[1] flat = {-1}, float half = {0.5}, float nought = {0}, bool yes = {1}>"""
LIST = "seq(float[])"
MAYBE = "optional(float[])"
EMPTY = "Optional<type = float[]>()"


def model_of(body, feeds, outputs="y"):
    """An axis is open where the feeds differ in it."""
    feeds = [{name: np.asarray(value) for name, value in feed.items()} for feed in feeds]
    shapes = {name: [feed[name].shape for feed in feeds] for name in feeds[0]}
    varying = {name: [axis for axis, sizes in enumerate(zip(*all)) if len(set(sizes)) > 1] for name, all in shapes.items()}
    return model_for(body, feeds[0], NUMBERS, varying, outputs, opset=18)


def case(body, *feeds, outputs="y", name=None, **details):
    check(name or " ".join(body.split()), model_of(body, feeds, outputs), *feeds, **details)


def loop(count, start, body, kind=LIST, tag=""):
    """The body makes `after` of `before`, in round `i`."""
    ports = f"(int64 i{tag}, bool go{tag}, {kind} before{tag}) => (bool on{tag}, {kind} after{tag})"
    return f"Loop({count}, yes, {start}) <body = b {ports} {{ on{tag} = Identity(go{tag})  {body} }}>"


def either(condition, then, otherwise, kind=LIST, tag=""):
    """One branch makes `a`, and the other `b`."""
    branches = f"then_branch = t () => ({kind} a{tag}) {{ {then} }}, else_branch = e () => ({kind} b{tag}) {{ {otherwise} }}"
    return f"If({condition}) <{branches}>"


def mapped(inputs, body, ports="float[] p", results="float[] q"):
    return f"SequenceMap({inputs}) <body = m ({ports}) => ({results}) {{ {body} }}>"


def splitting():
    xs = [floats(5, 4, 3), floats(2, 7, 1)]
    for axis, keep, size in itertools.product([0, 1, -1], [0, 1], ["", ", one", ", two"]):
        split = f"s = SplitToSequence<axis = {axis}, keepdims = {keep if size != ', two' else 1}>(x{size})"
        join = f"axis = {axis}" if keep or size == ", two" else "axis = 1, new_axis = 1"
        body = f"{split}  y = SequenceAt(s, at)  n = SequenceLength(s)  z = ConcatFromSequence<{join}>(s)"
        case(body, {"x": xs[0], "at": np.int32(1)}, {"x": xs[1], "at": np.int32(-1)}, outputs="y, n, z")
    for axis, kind in itertools.product([0, 1], [np.float32, np.float16, np.int64, np.bool_]):
        body = f"""s = SplitToSequence<axis = {axis}>(x, sizes)  y = SequenceAt(s, one)
            t = SequenceErase(s, zero)  z = ConcatFromSequence<axis = {axis}>(t)"""
        x = floats(5, 5).clip(0) * 9
        case(body, *({"x": x.astype(kind), "sizes": np.int64(sizes)} for sizes in [[1, 0, 4], [2, 3]]), outputs="y, z")
        body = f"s = SplitToSequence<axis = {axis}>(x, each)  y = SequenceAt(s, back)  n = SequenceLength(s)"
        if kind == np.float32:
            case(body, *({"x": x, "each": each} for each in [2, 5, 1, 2**40]), outputs="y, n")
    case("s = SplitToSequence(x)  y = SequenceLength(s)", {"x": floats(0, 2)}, {"x": floats(3, 2)})
    # Lists that are known at load, of few and of many, and one that is too long to be a list.
    for count, split in [(3, "<axis = 1>(x)"), (20, "<axis = 1>(x, two)"), (21, "<axis = 1>(x, two)"), (4000, "<axis = -1, keepdims = 0>(x)"), (4097, "<axis = 1>(x)")]:
        feeds = [{"x": floats(1 + (count < 99), count), "at": at} for at in [1, -1]]
        case(f"s = SplitToSequence{split}  y = SequenceAt(s, at)", *feeds, isSlowToLoad=count > 99)


def exported():
    """As PyTorch writes them. tests/exporters has its own files."""
    repeat = """part = SequenceAt(parts, i)  times = SequenceAt(counts, i)  width = Shape<start = 1>(x)
        shape = Concat<axis = 0>(times, width)  rows = Expand(part, shape)  after = SequenceInsert(before, rows)"""
    case(
        f"""size = Shape(n)  ones = ConstantOfShape<value = int64[1] {{1}}>(size)  parts = SplitToSequence(x, ones)
        counts = SplitToSequence(n, ones)  e = SequenceEmpty()  s = {loop("size", "e", repeat)}  y = ConcatFromSequence<axis = 0>(s)""",
        {"x": floats(4, 2), "n": [1, 3, 0, 2]},
        {"x": floats(1, 2), "n": [5]},
    )
    # An inner loop over the list so far, which is empty in the first round.
    add = "item = SequenceAt(before, i2)  after2 = Add(before2, item)"
    dense = f"known = SequenceLength(before)  sum = {loop('known', 'x', add, 'float[]', 2)}  after = SequenceInsert(before, sum)"
    body = f"e = SequenceEmpty()  s = {loop('n', 'e', dense)}  y = ConcatFromSequence<axis = -1, new_axis = 1>(s)"
    case(body, {"x": floats(2), "n": 4}, {"x": floats(2), "n": 1})
    # A state for each layer, which stays a list.
    swap = "p = SequenceAt(before, zero)  q = SequenceAt(before, one)  r = Add(p, q)  after = SequenceConstruct(q, r)"
    case(f"e = SequenceConstruct(x, x)  s = {loop('n', 'e', swap)}  y = SequenceAt(s, one)", *({"x": floats(2), "n": n} for n in [5, 0]))
    # Nothing is left to carry or to give.
    same = f"after = {either('c', 'a = Identity(before)', 'b = Identity(before)')}"
    case(f"e = SequenceConstruct(x)  s = {loop('n', 'e', same)}  y = SequenceAt(s, zero)", {"x": floats(2), "n": 2, "c": True})
    case(
        """e = SequenceEmpty()
        s, z, y = Loop(n, yes, e, x) <body = b (int64 i, bool go, seq(float[]) u, float[] h) => (bool on, seq(float[]) v, float[] g, int64 k) {
            g = Mul(h, half)  v = SequenceInsert(u, g)  k = SequenceLength(v)  on = Less(k, limit) }>
        w = ConcatFromSequence<axis = 0>(s)""",
        {"x": floats(2), "n": 9, "limit": 3},
        {"x": floats(3), "n": 2, "limit": 3},
        outputs="y, z, w",
    )
    both = mapped("s, t, x", "q = Add(p, o)  r = Mul(q, whole)", "float[] p, float[] o, float[] whole", "float[] q, float[] r")
    case(
        f"""s = SplitToSequence(x)  n = Neg(x)  m = Exp(n)  t = SplitToSequence(m)  u, v = {both}
        y = ConcatFromSequence<axis = 1>(u)  z = ConcatFromSequence<axis = 0>(v)""",
        {"x": floats(3, 2)},
        {"x": floats(1, 2)},
        outputs="y, z",
    )


def optionals():
    read = f"has = OptionalHasElement(o)  y = {either('has', 'a9 = OptionalGetElement(o)', 'b9 = Neg(x)', 'float[]', 9)}"
    xs = [floats(3, 2), floats(1, 2)]
    for made in ["Optional(x)", EMPTY]:
        case(f"o = {made}  {read}", {"x": xs[0]}, outputs="y, has")
    for then, otherwise in itertools.permutations(["Optional(x)", EMPTY, "Optional(half)"], 2):
        body = f"o = {either('c', f'a = {then}', f'b = {otherwise}', MAYBE)}  {read}"
        case(body, {"x": xs[0], "c": True}, {"x": xs[1], "c": False}, outputs="y, has")
    best = either("some", "old = OptionalGetElement(before)  a = Max(old, row)", "b = Identity(row)", "float[]")
    step = f"row = Gather(x, i)  some = OptionalHasElement(before)  best = {best}  after = Optional(best)"
    case(f"e = {EMPTY}  o = {loop('n', 'e', step, MAYBE)}  {read}", *({"x": xs[0], "n": n} for n in [3, 0, 1]), outputs="y, has")
    step = f"some = OptionalHasElement(before)  after = {either('some', f'a = {EMPTY}', 'b = Optional(x)', MAYBE)}"
    case(f"e = Optional(x)  o = {loop('n', 'e', step, MAYBE)}  {read}", *({"x": xs[0], "n": n} for n in [3, 0, 2]), outputs="y, has")

    grown = either("some", "old = OptionalGetElement(before)  a = SequenceInsert(old, row)", "b = SequenceConstruct(x)")
    step = f"row = Gather(x, first)  some = OptionalHasElement(before)  list = {grown}  after = Optional(list)"
    joined = either("has", "s = OptionalGetElement(o)  a9 = ConcatFromSequence<axis = 0>(s)", "b9 = Neg(x)", "float[]", 9)
    body = f"e = Optional<type = {LIST}>()  o = {loop('n', 'e', step, f'optional({LIST})')}  has = OptionalHasElement(o)  y = {joined}"
    case(body, *({"x": xs[0], "n": n} for n in [3, 0, 1]))


class Program:
    """Random edits of a sequence that is never empty, inside random loops and branches."""

    # The axis that its elements differ along. With "ranks" they differ in everything.
    FAMILIES = ["equal", 0, 1, "ranks"]

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.names = (f"v{i}" for i in itertools.count())
        self.family = self.choose(*self.FAMILIES)

    def choose(self, *options):
        return options[self.random.integers(len(options))]

    def let(self, lines, expression):
        name = next(self.names)
        lines.append(f"{name} = {expression}")
        return name

    def number(self, lines, counters):
        """Changes from round to round, and from run to run."""
        return self.let(lines, f"Add(k, {self.choose(*counters)})")

    def position(self, lines, s, counters):
        if self.random.random() < 0.4:
            return self.choose("zero", "back")
        length = self.let(lines, f"SequenceLength({s})")
        position = self.let(lines, f"Mod({self.number(lines, counters)}, {length})")
        return self.choose(position, self.let(lines, f"Sub({position}, {length})"))

    def element(self, lines, s, counters):
        if s and self.random.random() < 0.4:
            return self.let(lines, f"Mul({self.let(lines, f'SequenceAt({s}, {self.position(lines, s, counters)})')}, half)")
        number = self.number(lines, counters)
        element = self.let(lines, f"Add(x, {self.let(lines, f'Cast<to = 1>({number})')})")
        if self.family == "ranks":
            return self.let(lines, self.choose("Reshape({}, flat)", "ReduceMax<keepdims = 0>({})", "Unsqueeze({}, second)").format(element))
        if self.family == "equal" or self.random.random() < 0.3:
            return element
        end = self.let(lines, f"Unsqueeze({self.let(lines, f'Mod({number}, two)')}, first)")
        return self.let(lines, f"Slice({element}, first, {end}, {['first', 'second'][self.family]})")

    def block(self, s, result, counters, depth):
        lines = []
        for _ in range(self.random.integers(0, 3)):
            s = self.edit(lines, s, counters, depth)
        return "  ".join([*lines, f"{result} = Identity({s})"])

    def edit(self, lines, s, counters, depth):
        tag = next(self.names)
        kind = self.choose("append", "append", "insert", "replace", "pop", *["loop", "loop", "branch"] * (depth < 2))
        if kind == "loop":
            return self.let(lines, loop("n", s, self.block(f"before{tag}", f"after{tag}", [*counters, f"i{tag}"], depth + 1), tag=tag))
        if kind == "branch":
            condition = self.let(lines, f"Cast<to = 9>({self.let(lines, f'Mod({self.number(lines, counters)}, two)')})")
            return self.let(lines, either(condition, *(self.block(s, f"{end}{tag}", counters, depth + 1) for end in "ab"), tag=tag))
        position = "" if kind == "append" else f", {self.position(lines, s, counters)}"
        s = self.let(lines, f"SequenceInsert({s}, {self.element(lines, s, counters)}{position})")
        if kind in ("append", "insert"):
            return s
        return self.let(lines, f"SequenceErase({s})" if kind == "pop" else f"SequenceErase({s}, {self.position(lines, s, counters)})")

    def check(self, name):
        lines, counters = [], ["zero", "one"]
        items = [self.element(lines, None, counters) for _ in range(self.choose(1, 2, 10))]
        s = self.let(lines, f"SequenceConstruct({', '.join(items)})")
        for _ in range(3):
            s = self.edit(lines, s, counters, 0)
        # Each element's shape and values, end to end.
        describe = """shape = Shape(p)  rank = Shape(shape)  both = Concat<axis = 0>(rank, shape)  sizes = Cast<to = 1>(both)
            values = Reshape(p, flat)  q = Concat<axis = 0>(sizes, values)"""
        lines.append(f"all = {mapped(s, describe)}  y = ConcatFromSequence<axis = 0>(all)")
        joins = {"equal": [f"axis = {axis}, new_axis = {new}" for axis in [0, 1, -1] for new in [0, 1]], 0: ["axis = 0"], 1: ["axis = 1"]}
        lines.append(f"z = ConcatFromSequence<{self.choose(*joins[self.family])}>({s})" if self.family in joins else f"z = SequenceLength({s})")
        shapes = [(2, 3), self.choose((2, 3), (2, 3), (3, 3), (1, 2)), (2, 3)]
        feeds = [{"x": floats(*shape), "n": n, "k": k} for shape, n, k in zip(shapes, [3, 0, 2], [0, 5, 3])]
        case("\n".join(lines), *feeds, outputs="y, z", name=name, isSlowToLoad=True)


def appending():
    """Ways to append in a loop of n rounds, which must all stay linear."""
    append = "after = SequenceInsert(before, {})"
    after_last = "last = SequenceAt(before, back)  next = Tanh(last)  "
    sometimes = either("odd", "a = SequenceInsert(before, x)", "b = Identity(before)")
    nested = loop("two", "before", "after2 = SequenceInsert(before2, x)", tag=2)
    ragged = "odd = Mod(i, two)  end = Unsqueeze(odd, first)  part = Slice(x, first, end)  "
    for name, step in {
        "plainly": append.format("x"),
        "after the last": after_last + append.format("next"),
        "in a branch": f"half_i = Mod(i, two)  odd = Cast<to = 9>(half_i)  after = {sometimes}",
        "in an inner loop": f"after = {nested}",
        "in different shapes": ragged + append.format("part"),
    }.items():
        for form, other in {"fixed": floats(2, 16), "open": floats(3, 16)}.items():
            body = f"e = SequenceConstruct(x)  s = {loop('n', 'e', step)}  y = ConcatFromSequence<axis = 0>(s)"
            case(body, {"x": floats(2, 16), "n": 5}, {"x": other, "n": 0}, name=f"appending {name}, {form}")


def faults():
    """Runs that must fail, with what the error must say. Each model then takes good inputs."""
    x = floats(3, 2)
    split = "s = SplitToSequence(x, sizes)"
    sizes = {"x": x, "sizes": [1, 2]}
    pair = f"{split}  t = SequenceInsert(s, x)"
    filled = loop("n", "e", "after = SequenceInsert(before, x)")
    for body, good, bad, message in [
        (f"{split}  y = SequenceAt(s, zero)", sizes, {"sizes": [1, 1, 2]}, "add up"),
        (f"{split}  y = SequenceAt(s, zero)", sizes, {"sizes": [1, 3, -1]}, "negative"),
        (f"{split}  y = SequenceAt(s, two)", {"x": x, "sizes": [1, 1, 1]}, {"sizes": [1, 2]}, "index 2"),
        (f"{split}  y = ConcatFromSequence<axis = 0, new_axis = 1>(s)", {"x": x, "sizes": [1, 1, 1]}, {"sizes": [1, 2]}, "differ in shape"),
        (f"{split}  y = ConcatFromSequence<axis = 1>(s)", {"x": x, "sizes": [3]}, {"sizes": [1, 2]}, "differ in shape"),
        ("s = SplitToSequence(x, n)  y = SequenceLength(s)", {"x": x, "n": 2}, {"n": 0}, "above 0"),
        *((f"{pair}  y = SequenceAt(t, n)", {**sizes, "n": -3}, {"n": n}, "no such position") for n in [3, -4]),
        (f"{pair}  u = SequenceErase(t, n)  y = SequenceLength(u)", {**sizes, "n": 2}, {"n": 3}, "no such position"),
        (f"{pair}  u = SequenceInsert(t, x, n)  y = SequenceLength(u)", {**sizes, "n": 3}, {"n": 4}, "no such position"),
        (f"e = SequenceEmpty()  s = {filled}  y = ConcatFromSequence<axis = 0>(s)", {"x": x, "n": 1}, {"n": 0}, "sequence is empty"),
        (f"o = {either('c', 'a = Optional(x)', f'b = {EMPTY}', MAYBE)}  y = OptionalGetElement(o)", {"x": x, "c": True}, {"c": False}, "optional is empty"),
    ]:
        model = model_of(body, [good, {**good, **bad}])
        check(f"{body} with {bad}", model, good, bad=bad, message=message)


first, count = map(int, sys.argv[1:] or [0, 40])
if not sys.argv[1:]:
    for group in [splitting, exported, optionals, appending, faults]:
        group()
for seed in range(first, first + count):
    Program(seed).check(f"program {seed}")
