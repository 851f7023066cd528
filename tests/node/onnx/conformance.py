"""The node cases that the onnx package generates, where the inputs and outputs are tensors of numbers."""

import re
import warnings

import numpy as np
from forms import emit_forms
from onnx import TensorProto, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from reference import results_of

PLAIN_TYPES = {
    getattr(TensorProto, name)
    for name in "FLOAT FLOAT16 DOUBLE BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64".split()
}


def group_of(name, graph):
    """None for a case that is left out."""
    types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    is_random = "_bernoulli" in name or ("_training_dropout" in name and "zero_ratio" not in name)
    if is_random or types & {TensorProto.UNDEFINED, TensorProto.STRING}:
        return None
    if any(node.domain for node in graph.node):
        return "other domains"
    return "plain" if types <= PLAIN_TYPES else "narrow"


def by_name(values, arrays):
    return {
        value.name: numpy_helper.to_array(array) if isinstance(array, TensorProto) else np.asarray(array)
        for value, array in zip(values, arrays, strict=True)
    }


def differs_from_pytorch(name):
    """ONNX's reference pads an unpooled image, aligns corners to a fractional size, and counts what a window of
    ceil_mode overhangs as padding, which only `pads` and `auto_pad` add. onnxruntime follows PyTorch."""
    if name == "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True":
        return True
    is_fractional = name.startswith("test_resize_downsample_scales") and name.endswith("align_corners")
    return is_fractional or name == "test_maxunpool_export_with_output_shape"


def loses_its_result(name):
    """These spell out log(1 + tiny), which rounds to 0, but store what LogSoftmax itself gives."""
    return re.fullmatch(r"test_logsoftmax_small_log_probability_float(32|64)_.*_expanded(_ver18)?", name) is not None


# Many cases overflow on purpose.
warnings.simplefilter("ignore")
for case in collect_testcases():
    graph = case.model.graph
    if group := group_of(case.name, graph):
        [(inputs, outputs)] = case.data_sets
        inputs, outputs = by_name(graph.input, inputs), by_name(graph.output, outputs)
        is_corrected = differs_from_pytorch(case.name) or loses_its_result(case.name)
        if is_corrected:
            outputs = results_of(case.model, inputs)
        details = {"group": group, "isCorrected": is_corrected, "isRelative": case.atol == 0 and not is_corrected}
        emit_forms(case.name, case.model, inputs, outputs, **details)
