"""Decoders as transformers.js loads them: both branches of an If read the same weights, and the embedding is tied."""

import pathlib
import tempfile

import numpy as np
import onnx
from cases import floats, parse, random
from onnx import numpy_helper
from onnxruntime.quantization import quantize_dynamic
from reference import check

WORDS, WIDTH, LAYERS = 8003, 512, 16


def decoder(dtype):
    def branch(name):
        steps = " ".join(f"{name}{i + 1} = MatMul({name}{i}, w{i})" for i in range(LAYERS))
        head = f"{name}t = Transpose(table) {name}y = MatMul({name}{LAYERS}, {name}t) {name} = Cast<to = 1>({name}y)"
        return f"{name}_branch = {name}_graph () => (float[?, ?] {name}) {{ {name}0 = Gather(table, ids) {steps} {head} }}"

    model = parse(f"g (int64[n] ids, bool cached) => (float[?, ?] y) {{ y = If<{branch('then')}, {branch('else')}>(cached) }}")
    weights = {"table": floats(WORDS, WIDTH), **{f"w{i}": floats(WIDTH, WIDTH) / WIDTH**0.5 for i in range(LAYERS)}}
    model.graph.initializer.extend(numpy_helper.from_array(value.astype(dtype), name) for name, value in weights.items())
    return model


def quantized(model):
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder) / "model.onnx"
        quantize_dynamic(model, file, extra_options={"EnableSubgraph": True, "MatMulConstBOnly": True})
        return onnx.load(file)


feeds = [{"ids": random.integers(0, WORDS, count), "cached": count == 1} for count in (5, 1)]
check("float32", decoder(np.float32), *feeds, tolerance=1e-5)
check("float16", decoder(np.float16), *feeds, tolerance=5e-3)
check("8 bits", quantized(decoder(np.float32)), *feeds, tolerance=0.05)
