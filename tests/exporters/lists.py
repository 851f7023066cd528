"""PyTorch code with lists and optionals, through its two exporters. onnxruntime gives the expected values."""

import io
import warnings
from typing import List, Optional

import torch  # Before the others, so that they use its C++ library, which is the newer.

import numpy as np
import onnx
from cases import floats
from reference import check

warnings.simplefilter("ignore")


def export(function, *runs, how="script"):
    """Each run is a tuple of inputs, whose first axes are open."""
    body = torch.jit.script(function) if how == "script" else function

    class Module(torch.nn.Module):
        def forward(self, *inputs):
            return body(*inputs)

    examples = tuple(torch.as_tensor(each) for each in runs[0])
    names = [f"input{i}" for i in range(len(examples))]
    if how == "dynamo":
        sizes = (tuple({0: torch.export.Dim.AUTO} for _ in examples),)
        options = {"dynamic_shapes": sizes, "optimize": False, "verbose": False}
        model = torch.onnx.export(Module().eval(), examples, input_names=names, **options).model_proto
    else:
        file = io.BytesIO()
        axes = {name: [0] for name, each in zip(names, examples) if each.dim() > 0}
        torch.onnx.export(Module(), examples, file, dynamo=False, input_names=names, dynamic_axes=axes, opset_version=17)
        model = onnx.load_from_string(file.getvalue())
    printed = onnx.printer.to_text(model)
    assert "Sequence" in printed or "Optional" in printed, f"{function.__name__} no longer tests anything"
    check(f"{function.__name__} by {how}", model, *(dict(zip(names, run)) for run in runs))


def recurrence(x):
    states = [x[0]]
    for row in x.unbind(0):
        if row.sum() > 0:
            states.append(torch.tanh(states[-1] + row))
    return torch.stack(states, 1)


def edited(x):
    parts = list(x.split(2))
    for i in range(len(parts)):
        parts[i] = parts[i] * 2
    parts.insert(1, x)
    parts.pop()
    return torch.cat(parts)


def dense(x):
    features: List[torch.Tensor] = []
    for i in range(x.size(0)):
        total = x[i]
        for earlier in features:
            total = total + earlier
        features.append(total.sin())
    return torch.cat(features)


def columns(x):
    parts: List[torch.Tensor] = []
    for i in range(x.size(0)):
        parts.append(x[: i + 1].t())
    return torch.cat(parts, 1)


def per_image(scores):
    """As a detector filters the boxes of each image."""
    kept: List[torch.Tensor] = []
    for row in scores.unbind(0):
        kept.append(row[row > 0])
    return torch.cat(kept), kept[-1]


def maybe(x):
    found: Optional[torch.Tensor] = None
    if x.sum() > 0:
        found = x * 2
    if found is not None:
        return found + 1
    return x


def repeat_rows(x, counts):
    return x.repeat_interleave(counts, 0)


def repeat_flat(x, counts):
    return x[:, 0].repeat_interleave(counts)


def chunks(x):
    a, b, c = x.chunk(3, 1)
    return a * b + c + x.unbind(1)[2].unsqueeze(1)


def halves(x):
    first, rest = x.split([1, x.shape[0] - 1])
    return first * rest


runs = [(floats(5, 3),), (-np.abs(floats(2, 3)),), (np.abs(floats(8, 3)),)]
for function in [recurrence, edited, dense, columns, per_image, maybe]:
    export(function, *runs)
counted = [(floats(4, 3), np.int64([1, 3, 0, 2])), (floats(2, 3), np.int64([2, 5]))]
for function in [repeat_rows, repeat_flat]:
    for how in ["script", "trace"]:
        export(function, *counted, how=how)
for function in [chunks, halves]:
    export(function, *runs, how="dynamo")
