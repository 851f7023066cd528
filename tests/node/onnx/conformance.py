"""The onnx package's own cases that use the standard domain and plain tensors of our types."""

import copy
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from cases import emit
from onnx import TensorProto, numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"
TYPES = {
    getattr(TensorProto, name)
    for name in "FLOAT FLOAT16 DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64".split()
}


def is_in_scope(name, graph):
    is_random = name.startswith("bernoulli") or (name.startswith("training_dropout") and "zero_ratio" not in name)
    has_our_types = all(value.type.tensor_type.elem_type in TYPES for value in [*graph.input, *graph.output])
    return has_our_types and not is_random and not any(node.domain for node in graph.node)


def load_tensors(folder, kind, values):
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb"))
        for i, value in enumerate(values)
    }


def saturated_product(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
    """QLinearMatMul as the standard defines it, and as onnxruntime computes it. The stored int8 results wrap instead."""
    sums = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    return np.clip(np.rint(sums * (np.float64(a_scale) * b_scale / scale)) + zero, -128, 127).astype(np.int8)


def has_erratum(graph):
    """Attention's soft cap now comes before its mask, in onnx 1.24 and in onnxruntime. The stored results are older."""
    if [node.op_type for node in graph.node] != ["Attention"]:
        return False
    values = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in graph.node[0].attribute}
    has_mask = any(graph.node[0].input[3:4])
    return has_mask and (values.get("softcap", 0) > 0 or values.get("qk_matmul_output_mode") == 1)


def differs_from_pytorch(name):
    """ONNX's reference pads an unpooled image, and aligns corners to a fractional size. onnxruntime follows PyTorch."""
    is_fractional = name.startswith("resize_downsample_scales") and name.endswith("align_corners")
    return is_fractional or name == "maxunpool_export_with_output_shape"


def with_open_sizes(model, inputs):
    """Lists of integers keep their length, since it decides a rank."""
    model = copy.deepcopy(model)
    for value in model.graph.input:
        if value.name in inputs and not (inputs[value.name].ndim == 1 and inputs[value.name].dtype.kind == "i"):
            for size in value.type.tensor_type.shape.dim:
                size.Clear()
    return model, inputs


def with_constants(model, inputs):
    """As in real models, where all but the first input of an operator are mostly weights."""
    model = copy.deepcopy(model)
    items = list(inputs.items())
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in items[1:])
    return model, dict(items[:1])


for suite in ["node", "pytorch-converted", "pytorch-operator"]:
    for folder in sorted((DATA / suite).iterdir()):
        name = folder.name.removeprefix("test_")
        model = onnx.load(folder / "model.onnx")
        if not is_in_scope(name, model.graph):
            continue
        constants = {tensor.name for tensor in model.graph.initializer}
        inputs = load_tensors(folder, "input", [value for value in model.graph.input if value.name not in constants])
        outputs = load_tensors(folder, "output", model.graph.output)
        is_corrected = name.startswith("qlinearmatmul") and "_int8" in name
        if is_corrected:
            outputs = {"y": saturated_product(*inputs.values())}
        if has_erratum(model.graph) or differs_from_pytorch(name):
            is_corrected = True
            outputs = dict(zip(outputs, onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)))
        forms = {"given": (model, inputs), "open": with_open_sizes(model, inputs)}
        if len(inputs) > 1:
            forms["constant"] = with_constants(model, inputs)
        for form, (variant, fed) in forms.items():
            emit(name, variant, [(fed, outputs)], suite=suite, form=form, isCorrected=is_corrected)
