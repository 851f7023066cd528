"""A TFLite model that any GPU backend compiles at once."""

import pathlib
import sys

import numpy as np

sys.path.append(str(pathlib.Path(__file__).parents[2] / "node"))
from tflite.writer import Graph

g = Graph()
g.operator("LOGISTIC", [g.input(np.zeros((1, 2, 2, 4), np.float32))], g.tensor(np.float32, (1, 2, 2, 4)))
g.check("tiny.tflite")
