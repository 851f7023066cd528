"""Cases whose expected values come from onnxruntime."""

import numpy as np
import onnxruntime
from cases import emit

onnxruntime.set_default_logger_severity(4)


def open_session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def results_of(model, feed, session=None):
    names = [output.name for output in model.graph.output]
    return dict(zip(names, (session or open_session(model)).run(None, {key: np.asarray(value) for key, value in feed.items()})))


def check(name, model, *feeds, **details):
    """One loaded model takes the feeds in turn, so each also tests rebinding after the one before."""
    session = open_session(model)
    feeds = [{key: np.asarray(value) for key, value in feed.items()} for feed in feeds]
    emit(name, model, [(feed, results_of(model, feed, session)) for feed in feeds], **details)
