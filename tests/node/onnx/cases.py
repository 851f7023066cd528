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


def model_for(body, feed, constants="", open=None, outputs="y", opset=23):
    """Nodes in ONNX's text form, with inputs like those of a feed. `open` lists the open axes of some."""

    def port(name, x):
        sizes = ", ".join("?" if axis in (open or {}).get(name, []) else str(size) for axis, size in enumerate(x.shape))
        kind = {"float32": "float", "float64": "double"}.get(x.dtype.name, x.dtype.name)
        return f"{kind}[{sizes}] {name}" if sizes else f"{kind} {name}"

    model = parse(f"g ({', '.join(port(*each) for each in feed.items())}) => ({outputs}) {constants} {{ {body} }}", opset)
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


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
