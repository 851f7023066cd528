"""Writes a tiny language model and its tokenizer into the given folder, and prints what onnxruntime has it write.

The model's random logits depend on the newest token, its position, the mask's length and the cache.
"""

import json
import pathlib
import string
import sys

import numpy as np
import onnx
import onnxruntime

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
writer (int64[1, count] input_ids, int64[1, count] position_ids, int64[1, total] attention_mask,
        float[1, past, 27] "past_key_values.0.key") => (float[1, count, 27] logits, float[1, total, 27] "present.0.key")
<int64[1] sequence = {1}> {
    token = Gather(tokens, input_ids)
    "present.0.key" = Concat<axis = 1>("past_key_values.0.key", token)
    history = ReduceMean<axes = [1]>("present.0.key")
    place = Gather(places, position_ids)
    length = ReduceSum(attention_mask, sequence)
    extent = Gather(extents, length)
    logits = Sum(token, history, place, extent)
}
"""
VOCABULARY = [*string.ascii_lowercase, "<end>"]
END = len(VOCABULARY) - 1

model = onnx.parser.parse_model(GRAPH)
random = np.random.default_rng(1)
tables = {name: random.normal(0, 1, (64, 27)).astype("float32") for name in ["tokens", "places", "extents"]}
tables["places"][:, END] = np.where(np.arange(64) < 12, -100, 100)
model.graph.initializer.extend(onnx.numpy_helper.from_array(table, name) for name, table in tables.items())

folder, prompt = pathlib.Path(sys.argv[1]), sys.argv[2]
folder.mkdir(parents=True)
onnx.save(model, folder / "model.onnx")
letters = {"type": "BPE", "vocab": {token: id for id, token in enumerate(VOCABULARY)}, "merges": []}
stages = {"normalizer": None, "pre_tokenizer": None, "post_processor": None, "decoder": {"type": "Fuse"}}
(folder / "tokenizer.json").write_text(json.dumps({"model": letters, "added_tokens": [], **stages}))
(folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": VOCABULARY[END]}))

# Without a cache: each step takes the whole text.
session = onnxruntime.InferenceSession(model.SerializeToString())
ids = [VOCABULARY.index(letter) for letter in prompt]
while ids[-1] != END:
    lists = {"input_ids": ids, "position_ids": range(len(ids)), "attention_mask": [1] * len(ids)}
    inputs = {name: np.array([list(values)], "int64") for name, values in lists.items()}
    logits, _ = session.run(None, {**inputs, "past_key_values.0.key": np.zeros((1, 0, 27), "float32")})
    ids.append(int(logits[0, -1].argmax()))
print("".join(VOCABULARY[id] for id in ids[len(prompt) : -1]))
