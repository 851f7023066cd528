"""TFLite models with the unknown operator 'Mine': in the main graph, and in the branches of an IF."""

import pathlib
import sys

import numpy as np

sys.path.append(str(pathlib.Path(__file__).parent.parent / "tflite"))
from writer import Graph  # noqa: E402

X = np.zeros(2, np.float32)


def add_unknown(g):
    g.operator("Mine", [g.input(X)], g.tensor(X.dtype, X.shape), custom=b"")


g = Graph()
add_unknown(g)
g.refuse("main.tflite")

g = Graph()
add_unknown(Graph(g))
inputs = [g.input(np.ones(1, bool)), g.input(X)]
g.operator("IF", inputs, g.tensor(X.dtype, X.shape), "If", thenSubgraphIndex=1, elseSubgraphIndex=1)
g.refuse("branch.tflite")
