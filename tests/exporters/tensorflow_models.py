"""Models as TensorFlow's converter writes them. ai-edge-litert gives the expected values.

The argument is the folder of writer.py."""

import contextlib
import sys
import tempfile

import tensorflow as tf

sys.path += sys.argv[1:]
from writer import Written, emit, run_in_turn  # noqa: E402

from cases import floats  # noqa: E402


def convert(name, function, shape, variables=(), is_quantized=False, within=None):
    module = tf.Module()
    module.kept = list(variables)
    module.run = tf.function(function, input_signature=[tf.TensorSpec(shape, name="x")])
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        tf.saved_model.save(module, folder, signatures=module.run)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.allow_custom_ops = True
        if is_quantized:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([floats(*shape)] for _ in range(20))
            converter._experimental_variable_quantization = True
        content = converter.convert()
    emit(name, Written(content), run_in_turn(content, [{"serving_default_x:0": floats(*shape)} for _ in range(4)]), within=within)


def streaming(is_quantized):
    line, weights = tf.Variable(floats(1, 4, 3)), floats(3, 3, 3)

    def step(x):
        whole = tf.concat([line, x], 1)
        line.assign(whole[:, -4:])
        return tf.nn.conv1d(whole, weights, 1, "VALID")

    convert(f"a streaming convolution, {is_quantized}", step, (1, 2, 3), [line], is_quantized, 0.2 if is_quantized else None)


def looping():
    mean, total = tf.Variable(floats(3)), tf.Variable(floats(3))

    def step(x):
        for _ in tf.range(tf.cast(tf.abs(x[0]) * 3 + 1, tf.int32)):
            mean.assign(mean * 0.5 + x)
            if x[1] > 0:
                total.assign_add(mean)
        return mean + total

    convert("variables in a loop", step, (3,), [mean, total])


def speech(x):
    power = tf.raw_ops.AudioSpectrogram(input=x, window_size=480, stride=160, magnitude_squared=True)
    return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=16000)


streaming(False)
streaming(True)
looping()
kernel = floats(2, 3, 3, 2, 4)
convert("conv3d_transpose", lambda x: tf.nn.conv3d_transpose(x, kernel, [1, 4, 6, 6, 2], 2, "SAME"), (1, 2, 3, 3, 4))
convert("diagonals", lambda x: tf.linalg.set_diag(tf.linalg.diag(x) + 1, x * 2), (2, 3))
convert("buckets", lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[-1.0, 0.0, 0.5]), (2, 3))
convert("segments", lambda x: tf.math.unsorted_segment_max(x, [0, 2], 3), (2, 3))
convert("a sparse tensor", lambda x: tf.sparse.to_dense(tf.SparseTensor([[0, 1], [1, 2]], x, [2, 3])), (2,))
convert("features of speech", speech, (1600, 1), within=1e-4)
