"""Cases in the newest opset, of which onnxruntime has only a part."""

import numpy as np
from cases import emit, model_for
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from reference import check

np.seterr(all="ignore")


def model_with(body, feed, constants={}, opset=29, **settings):
    model = model_for(body, feed, opset=opset, **settings)
    model.ir_version = 12
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
    return model


def by_reference(body, feeds, constants={}, details={}, **settings):
    model = model_with(body, feeds[0], constants, **settings)
    evaluator = ReferenceEvaluator(model)
    runs = [(feed, dict(zip(evaluator.output_names, map(np.asarray, evaluator.run(None, feed))))) for feed in feeds]
    emit(f"{body} on {[(x.dtype.name, x.shape) for x in feeds[0].values()]}", model, runs, **details)


def by_onnxruntime(body, feeds, constants={}, **settings):
    name = f"{body} on {[(x.dtype.name, x.shape) for x in feeds[0].values()]}"
    check(name, model_with(body, feeds[0], constants, opset=23, **settings), *feeds)


def refuse(body, feed, *error, constants={}):
    """The error has a code, and a message with these parts. It may come from loading or from the run."""
    emit(body, model_with(body, feed, constants), [(feed, {})], error=error)
