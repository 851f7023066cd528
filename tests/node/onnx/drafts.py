"""Grows a random graph one operator at a time, while another runtime works out each result.

Two runtimes round differently, so each tensor also has a twin that comes of slightly shaken inputs. How far the twin
strays sets the tolerance, and an operator whose twin strays far is left out. An operator that jumps, such as a
comparison, reads only tensors that every runtime must get exactly.
"""

import dataclasses
import enum
import sys

import numpy as np

SHAKE = 1e-6
MOST_ELEMENTS = 3000


class Kind(enum.Enum):
    """How an operator's results depend on rounding."""

    MOVES = "only picks among its inputs' elements"
    SUMS = "is exact on small whole numbers"
    SMOOTH = "rounds"
    JUMPS = "needs exact inputs"


@dataclasses.dataclass(eq=False)
class Tensor:
    value: np.ndarray
    twin: np.ndarray
    is_exact: bool = True
    is_read: bool = False
    name: str = ""

    @property
    def shape(self):
        return self.value.shape

    @property
    def rank(self):
        return self.value.ndim

    def tolerance(self):
        if self.is_exact:
            return 0
        return float(2e-5 * np.abs(self.value).max(initial=0.05) + 10 * np.abs(self.twin - self.value).max(initial=0))


def is_whole(array):
    return array.dtype.kind != "f" or bool(np.all(array == np.round(array)) and np.abs(array).max(initial=0) < 2**20)


class Draft:
    """`evaluate(operator, arrays)` gives an operator's results, or raises if the runtime refuses it."""

    def __init__(self, seed, evaluate):
        self.random = np.random.default_rng(seed)
        self.evaluate = evaluate
        self.inputs, self.results, self.nodes = [], [], []
        self.likes_whole = self.flag()

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def each(self, count, low, high):
        return [self.between(low, high) for _ in range(count)]

    def flag(self):
        return self.between(0, 1)

    def choose(self, *options):
        return options[self.between(0, len(options) - 1)]

    def axis(self, x):
        return self.between(-x.rank, x.rank - 1)

    def weights(self, *shape):
        return np.float32(self.random.integers(-2, 3, shape) if self.likes_whole else self.random.standard_normal(shape))

    def hard_values(self, shape):
        x = np.array(self.weights(*shape))
        style = self.choose("plain", "plain", "mask", "flat", "zeros", "offset", "outlier", "halves")
        flat = x.reshape(-1)
        start = self.between(0, flat.size // 2)
        if style == "mask":
            flat[:] = flat > 0
        if style in ("flat", "zeros"):
            flat[start : start + flat.size // 2 + 1] = self.choose(1, 3, -7) * (style == "flat")
        if style == "offset":
            flat += self.choose(100, -1000)
        if style == "outlier":
            flat[start] = self.choose(1e4, -1e4)
        if style == "halves":
            flat[:] = np.round(flat * 2) / 2 + 0.5
        return x

    def new(self, shape, dtype=np.float32):
        x = self.hard_values(tuple(shape))
        x = np.asarray(x > 0 if dtype == bool else x.astype(dtype))
        self.inputs.append(Tensor(x, x, name=f"x{len(self.inputs)}"))
        return self.inputs[-1]

    def pick(self, low=1, high=4, dtype=np.float32, exact=False):
        """A tensor of that many axes, and mostly a recent one."""
        fits = lambda x: low <= x.rank <= high and x.value.dtype == dtype and x.value.size > 0 and (x.is_exact or not exact)
        options = [x for x in self.results if fits(x)]
        if options and self.between(0, 7) > 0:
            return self.choose(*options[-2:])
        rank = self.between(low, high)
        return self.new([self.choose(1, 2, 3, 4, 6, 7, 9) if axis > 0 else self.between(1, 3) for axis in range(rank)], dtype)

    def beside(self, x):
        """An input or a constant that broadcasts against x."""
        shape = [self.choose(size, size, 1) for size in x.shape[self.between(0, x.rank) :]]
        return self.new(shape, x.value.dtype) if self.flag() else np.asarray(self.hard_values(shape).astype(x.value.dtype))

    def without_outliers(self, x):
        """For local response normalization, whose running sum an outlier swamps in the other runtimes."""
        while np.abs(x.value).max() > 20:
            x = self.new(x.shape)
        return x

    def shaken(self, x):
        array = x.twin if isinstance(x, Tensor) else x
        if array is None or array.dtype != np.float32 or not isinstance(x, Tensor):
            return array
        noise = self.random.standard_normal((2, *array.shape)) * SHAKE
        return np.asarray(array * (1 + noise[0]) + (0 if x.is_exact else noise[1] * np.abs(array).max(initial=0.05) / 4), np.float32)

    def add(self, kind, operator, operands):
        """Operands are tensors, constant arrays or None."""
        tensors = [x for x in operands if isinstance(x, Tensor)]
        arrays = [x.value if isinstance(x, Tensor) else x for x in operands]
        has_exact_inputs = all(x.is_exact for x in tensors)
        if kind == Kind.JUMPS and not has_exact_inputs:
            return
        try:
            values = self.evaluate(operator, arrays)
        except Exception:
            return
        is_exact = has_exact_inputs and kind != Kind.SMOOTH
        if kind == Kind.SUMS:
            is_exact = is_exact and all(is_whole(x) for x in [*arrays, *values] if x is not None)
        twins = values if is_exact else self.evaluate(operator, [self.shaken(x) for x in operands])
        made = [Tensor(value, twin, is_exact, name=f"t{len(self.results) + i}") for i, (value, twin) in enumerate(zip(values, twins))]
        for x in made:
            largest = np.abs(x.value).max(initial=0) if x.value.dtype != bool else 0
            if not largest < 1e7 or x.value.size > MOST_ELEMENTS or x.rank > 5 or not x.tolerance() <= 2e-3 * max(largest, 0.05):
                return
        for x in tensors:
            x.is_read = True
        self.nodes.append((operator, operands, made))
        self.results += made

    def grow(self, recipes):
        for _ in range(200):
            if len(self.nodes) < 8:
                self.add(*self.choose(*recipes)(self))
        self.inputs = [x for x in self.inputs if x.is_read]
        self.outputs = [x for x in self.results if not x.is_read or self.between(0, 5) == 0]

    def runs(self):
        return [({x.name: x.value for x in self.inputs}, {x.name: x.value for x in self.outputs})]

    def details(self):
        kinds = [operator[0] for operator, _, _ in self.nodes]
        return {"tolerances": {x.name: x.tolerance() for x in self.outputs}, "operators": kinds}


def seeds():
    first, count = map(int, sys.argv[1:3])
    return range(first, first + count)
