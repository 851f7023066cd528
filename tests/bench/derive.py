"""derive.py RECIPE SOURCE TARGET PHOTO: makes one of the benchmark's models from another file."""

import json
import logging
import pathlib
import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from PIL import Image

sys.path.append(str(pathlib.Path(__file__).parent.parent / "node/quantized-models"))
import converter  # noqa: E402

logging.disable(logging.WARNING)
source, target, photo = map(pathlib.Path, sys.argv[2:])
PLANES = [1, 3, 224, 224]


def int8():
    floats = converter.widen_weights(converter.read(source.read_bytes()))
    size = floats.graph.tensors[floats.graph.inputs[0]].shape[1]
    samples = converter.crops(Image.open(photo).convert("RGB"), size)
    target.write_bytes(converter.quantize(floats.SerializeToString(), samples, np.float32, np.int8, np.int32))


def qdq():
    class Noise(CalibrationDataReader):
        feeds = iter([{"image": np.random.default_rng(1).uniform(-2, 2, PLANES).astype(np.float32)}])

        def get_next(self):
            return next(self.feeds, None)

    quantize_static(source, target, Noise(), activation_type=QuantType.QUInt8, per_channel=True)


def dynamic():
    quantize_dynamic(source, target, weight_type=QuantType.QUInt8)


def blocks():
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def resnet():
    """The graph that PyTorch exports for ResNet-18, with its normalizations folded. This needs no PyTorch."""
    content = source.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    nodes, constants = [], []

    def read(name):
        first, end = header[name]["data_offsets"]
        return np.frombuffer(content[start + first : start + end], np.float32).reshape(header[name]["shape"])

    def add(operator, *inputs, weights=(), **attributes):
        names = [f"w{len(constants) + i}" for i in range(len(weights))]
        constants.extend(map(numpy_helper.from_array, weights, names))
        nodes.append(helper.make_node(operator, [*inputs, *names], [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolve(x, name, norm, stride=1):
        gain = read(f"{norm}.weight") / np.sqrt(read(f"{norm}.running_var") + 1e-5)
        weights = read(f"{name}.weight") * gain[:, None, None, None]
        bias = read(f"{norm}.bias") - read(f"{norm}.running_mean") * gain
        return add("Conv", x, weights=(weights, bias), strides=[stride] * 2, pads=[weights.shape[2] // 2] * 4)

    x = add("Relu", convolve("image", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in [f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)]:
        shrinks = f"{block}.downsample.0.weight" in header
        y = add("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2")
        x = add("Relu", add("Add", y, convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x))
    x = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), weights=(read("fc.weight"), read("fc.bias")), transB=1)
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in [("image", PLANES), (x, [1, 1000])]]
    graph = helper.make_graph(nodes, "resnet18", *ports, constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), target)


{recipe.__name__: recipe for recipe in [int8, qdq, dynamic, blocks, resnet]}[sys.argv[1]]()
