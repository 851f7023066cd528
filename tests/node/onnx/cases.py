"""Test cases as lines of JSON, which onnx-support.mjs runs."""

import base64
import json
import sys

import numpy as np
import onnx

random = np.random.default_rng(4)


def floats(*shape):
    return random.standard_normal(shape).astype(np.float32)


def choose(*options):
    return options[random.integers(len(options))]


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>\n{text}')


def encode(data):
    return base64.b64encode(data).decode()


def tensors(arrays):
    return {
        name: {"type": array.dtype.name, "shape": list(array.shape), "bytes": encode(array.tobytes())}
        for name, array in arrays.items()
    }


def emit(name, model, runs, **details):
    """Each run is a pair of inputs and expected outputs, both by name."""
    runs = [{"inputs": tensors(inputs), "outputs": tensors(outputs)} for inputs, outputs in runs]
    json.dump({"name": name, "model": encode(model.SerializeToString()), "runs": runs, **details}, sys.stdout)
    print()
