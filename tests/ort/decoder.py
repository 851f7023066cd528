"""Writes a one-layer GPT-2 of random weights, with a cache as transformers.js expects it, into the given folder."""

import json
import pathlib
import sys

import numpy as np
import onnx

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
decoder (
    int64[batch_size, sequence_length] input_ids,
    float[batch_size, 2, past_sequence_length, 8] "past_key_values.0.key",
    float[batch_size, 2, past_sequence_length, 8] "past_key_values.0.value"
) => (
    float[batch_size, sequence_length, 50] logits,
    float[batch_size, 2, total_length, 8] "present.0.key",
    float[batch_size, 2, total_length, 8] "present.0.value"
) <int64[4] split = {0, 0, 2, 8}, int64[3] join = {0, 0, 16}> {
    x = Gather(embeddings, input_ids)
    heads = Reshape(x, split)
    query = Transpose<perm = [0, 2, 1, 3]>(heads)
    key = MatMul(query, keys)
    value = MatMul(query, values)
    "present.0.key" = Concat<axis = 2>("past_key_values.0.key", key)
    "present.0.value" = Concat<axis = 2>("past_key_values.0.value", value)
    columns = Transpose<perm = [0, 1, 3, 2]>("present.0.key")
    scores = MatMul(query, columns)
    shares = Softmax(scores)
    mixed = MatMul(shares, "present.0.value")
    rows = Transpose<perm = [0, 2, 1, 3]>(mixed)
    joined = Reshape(rows, join)
    sum = Add(joined, x)
    logits = MatMul(sum, head)
}
"""

model = onnx.parser.parse_model(GRAPH)
random = np.random.default_rng(1)
for name, shape in {"embeddings": (50, 16), "keys": (8, 8), "values": (8, 8), "head": (16, 50)}.items():
    model.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(0, 0.6, shape).astype("float32"), name))

folder = pathlib.Path(sys.argv[1])
(folder / "onnx").mkdir(parents=True)
onnx.save(model, folder / "onnx/model.onnx", save_as_external_data=True, location="model.onnx_data")
(folder / "config.json").write_text(json.dumps({"model_type": "gpt2", "n_head": 2, "n_layer": 1, "n_embd": 16}))
(folder / "generation_config.json").write_text("{}")
