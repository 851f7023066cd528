"""onnx_models.py FOLDER MINILM MAGIKA: has onnxruntime quantize models into the folder, and run them."""

import logging
import pathlib
import sys

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_dynamic, quantize_static
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

sys.path.append(str(pathlib.Path(__file__).parent.parent / "onnx"))
from cases import emit  # noqa: E402

logging.disable(logging.WARNING)
folder, minilm, magika = map(pathlib.Path, sys.argv[1:])


def check(name, model, feed):
    """It runs twice: as the file's own operators, and as onnxruntime's fused integer kernels."""
    runs = []
    for level in ["ORT_DISABLE_ALL", "ORT_ENABLE_ALL"]:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        runs.append((feed, dict(zip([output.name for output in session.get_outputs()], session.run(None, feed)))))
    emit(name, model, runs)


def sentence_model():
    ids = np.int64([[101, 1996, 4937, 2938, 2006, 1996, 13523, 1012, 102], [101, 7592, 2088, 999, 102, 0, 0, 0, 0]])
    feed = {"input_ids": ids, "attention_mask": np.int64(ids > 0), "token_type_ids": 0 * ids}
    check("MiniLM as published in 8 bits", onnx.load(minilm / "model_quantized.onnx"), feed)
    quantizer = MatMulNBitsQuantizer(onnx.load(minilm / "model.onnx"), block_size=32, is_symmetric=False)
    quantizer.process()
    check("MiniLM in 4 bits", quantizer.model.model, feed)


class Samples(CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def file_type_model():
    def ends(file):
        content = np.frombuffer(pathlib.Path(file).read_bytes(), np.uint8)
        return {"bytes": np.int32([[*content[:1024], *content[-1024:]]])}

    feeds = [ends(file) for file in [np.__file__, magika, magika.with_name("config.min.json")]]
    for form, activations in [(QuantFormat.QDQ, QuantType.QInt8), (QuantFormat.QOperator, QuantType.QUInt8)]:
        # With all 8 bits in the weights, onnxruntime's own products would saturate on x86 without VNNI.
        settings = dict(quant_format=form, activation_type=activations, per_channel=True, reduce_range=True)
        quantize_static(magika, folder / "magika.onnx", Samples(feeds), **settings)
        check(f"Magika as {form}", onnx.load(folder / "magika.onnx"), feeds[0])


def image_model():
    """Each product's input is quantized in another layout than it is read in, and one convolution has groups."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        image (float[b, 3, h, w] x, float[b, 12, n] z) => (float[b, 20, p, q] y, float[b, n, 9] v) {
            stem = Conv <pads = [1, 1, 1, 1]> (x, first)
            y = Conv <pads = [0, 1, 2, 1], group = 2> (stem, grouped)
            rows = Transpose <perm = [0, 2, 1]> (z)
            v = MatMul (rows, dense)
        }""")
    random = np.random.default_rng(0)
    noise = lambda *shape: np.float32(random.normal(size=shape))  # noqa: E731
    weights = {"first": noise(18, 3, 3, 3), "grouped": noise(20, 9, 3, 3), "dense": noise(12, 9)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    quantize_dynamic(model, folder / "image.onnx", weight_type=QuantType.QUInt8)
    check("Transposed inputs in 8 bits", onnx.load(folder / "image.onnx"), {"x": noise(2, 3, 9, 7), "z": noise(2, 12, 5)})


sentence_model()
file_type_model()
image_model()
