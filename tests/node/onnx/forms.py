"""Each of the onnx package's own cases as it is, and in two more forms."""

import copy

from cases import emit
from onnx import numpy_helper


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


def emit_forms(name, model, inputs, outputs, **details):
    forms = {"given": (model, inputs), "open": with_open_sizes(model, inputs)}
    if len(inputs) > 1:
        forms["constant"] = with_constants(model, inputs)
    for form, (variant, fed) in forms.items():
        emit(name.removeprefix("test_"), variant, [(fed, outputs)], form=form, **details)
