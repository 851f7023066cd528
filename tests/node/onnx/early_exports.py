"""Models that PyTorch exported in opset 6, with their results. Releases of onnx from before 1.24 ship them."""

from pathlib import Path

import onnx
from forms import emit_forms
from onnx import numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"


def load_tensors(folder, kind, values):
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb"))
        for i, value in enumerate(values)
    }


for folder in sorted(DATA.glob("pytorch-*/*")):
    model = onnx.load(folder / "model.onnx")
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = load_tensors(folder, "input", [value for value in model.graph.input if value.name not in constants])
    emit_forms(folder.name, model, inputs, load_tensors(folder, "output", model.graph.output), group="early")
