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
        kind = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(x.dtype)).lower()
        return f"{kind}[{sizes}] {name}" if sizes else f"{kind} {name}"

    model = parse(f"g ({', '.join(port(*each) for each in feed.items())}) => ({outputs}) {constants} {{ {body} }}", opset)
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


def encode(data):
    return base64.b64encode(data).decode()


def tensor(array):
    """As a model's ports take it: a narrow integer fills a byte, and a float of 8 bits or fewer comes as its bits."""
    name = array.dtype.name
    if name in ("int2", "int4", "uint2", "uint4"):
        array = array.astype(name[:-1] + "8")
    elif name.startswith(("float4_", "float6_", "float8_")):
        # The sign and payload of a NaN are not kept.
        array = np.where(np.isnan(array), np.array(np.nan).astype(array.dtype), array).view(np.uint8)
    return {"type": array.dtype.name, "shape": list(array.shape), "bytes": encode(array.tobytes())}


def tensors(arrays):
    return {name: tensor(array) for name, array in arrays.items()}


def emit(name, model, runs, **details):
    """Each run is a pair of inputs and expected outputs, both by name."""
    runs = [{"inputs": tensors(inputs), "outputs": tensors(outputs)} for inputs, outputs in runs]
    json.dump({"name": name, "model": encode(model.SerializeToString()), "runs": runs, **details}, sys.stdout)
    print()
