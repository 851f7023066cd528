"""Cases whose expected values come from onnxruntime."""

import numpy as np
import onnxruntime
from cases import emit

onnxruntime.set_default_logger_severity(4)


def check(name, model, *feeds):
    """One loaded model takes the feeds in turn, so each also tests rebinding after the one before."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = [{key: np.asarray(value) for key, value in feed.items()} for feed in feeds]
    names = [output.name for output in model.graph.output]
    emit(name, model, [(feed, dict(zip(names, session.run(None, feed)))) for feed in feeds])
