"""Saves each case's model in the folder named on the command line, and lists it as a line of JSON."""

import itertools
import json
import pathlib
import sys
from dataclasses import dataclass

import numpy as np

random = np.random.default_rng(6)
numbers = itertools.count()


@dataclass
class Input:
    """Filled with noise between `low` and `high` in each run."""

    shape: tuple
    type: str = "float32"
    low: float = -1
    high: float = 1


def noise(*shape, low=-1, high=1):
    return Input(shape, "float32", low, high)


def whole(*shape, type="int64", low=0, high=100):
    return Input(shape, type, low, high)


def weights(*shape):
    return np.asarray(random.standard_normal(shape) / np.sqrt(np.prod(shape[1:])), np.float32)


def sizes(shape):
    return "x".join(map(str, shape))


def save(name, extension, model, inputs, tolerance=1e-3):
    file = pathlib.Path(sys.argv[1], f"{next(numbers)}{extension}")
    file.write_bytes(model.SerializeToString())
    inputs = [dict(name=key, type=x.type, shape=x.shape, range=[x.low, x.high]) for key, x in inputs.items()]
    print(json.dumps(dict(name=name, file=file.name, inputs=inputs, tolerance=tolerance)))
