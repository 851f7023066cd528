"""MediaPipe's custom operators. Its own package, in the folder that is the argument, gives the expected values.

Without an argument, the models come with none."""

import importlib.util
import pathlib
import struct
import sys
import tempfile

import numpy as np
from flatbuffers import flexbuffers
from writer import Graph, emit, schema

from cases import floats, random

F32 = np.float32
package = pathlib.Path(sys.argv[1], "mediapipe") if sys.argv[1:] else None
if package:
    # The package's Python files would need OpenCV, JAX and more.
    spec = importlib.util.spec_from_file_location("_framework_bindings", next(package.glob("python/_framework_bindings*")))
    framework = importlib.util.module_from_spec(spec)

GRAPH = """
input_stream: "pixel"
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:operators" }
node {
  calculator: "ImageToTensorCalculator" input_stream: "IMAGE:pixel" output_stream: "TENSORS:inputs"
  options { [mediapipe.ImageToTensorCalculatorOptions.ext] { output_tensor_width: 1 output_tensor_height: 1 output_tensor_float_range { min: 0 max: 1 } } }
}
node {
  calculator: "InferenceCalculatorCpu" input_stream: "TENSORS:inputs" input_side_packet: "OP_RESOLVER:operators" output_stream: "TENSORS:outputs"
  options { [mediapipe.InferenceCalculatorOptions.ext] { model_path: "%s" delegate { tflite {} } } }
}
node { calculator: "SplitTensorVectorCalculator" input_stream: "outputs" %s options { [mediapipe.SplitVectorCalculatorOptions.ext] { %s } } }
"""
OUTPUT = 'node { calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:tensor%d" output_stream: "FLOATS:floats%d" }'


def run(g):
    """Its bindings take no arrays from NumPy 2. So the inputs become constants, and a pixel from a file starts the run."""
    copy = Graph()
    copy.model = schema.ModelT.InitFromPackedBuf(g.SerializeToString())
    copy.graph = copy.model.subgraphs[0]
    for index, array in zip(copy.graph.inputs, g.feed.values()):
        copy.graph.tensors[index].buffer = copy.graph.tensors[copy.constant(array)].buffer
    copy.graph.inputs = [copy.tensor(F32, (1, 1, 1, 3))]
    ports = [copy.graph.tensors[index] for index in copy.graph.outputs]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "model").write_bytes(copy.SerializeToString())
        pathlib.Path(folder, "pixel").write_bytes(b"P6 1 1 255 abc")
        count = len(ports)
        split = " ".join(f'output_stream: "tensor{i}"' for i in range(count))
        ranges = " ".join(f"ranges {{ begin: {i} end: {i + 1} }}" for i in range(count))
        config = GRAPH % (f"{folder}/model", split, ranges) + "".join(OUTPUT % (i, i) for i in range(count))
        graph = framework.calculator_graph.CalculatorGraph(graph_config=config)
        for i in range(count):
            graph.observe_output_stream(f"floats{i}", lambda name, packet: results.update({name: framework._packet_getter.get_float_list(packet)}))
        graph.start_run()
        pixel = framework.image.Image.create_from_file(f"{folder}/pixel")
        graph.add_packet_to_input_stream("pixel", framework._packet_creator._create_image_from_image(pixel).at(0))
        graph.close()
    return {port.name.decode(): F32(results[f"floats{i}"]).reshape(port.shape) for i, port in enumerate(ports)}


def check(name, g, **details):
    emit(name, g, [(g.feed, run(g))] if package else [], **details)


def single(kind, arrays, shapes, options=b"", version=2, words=()):
    g = Graph()
    g.operator(kind, list(map(g.input, arrays)), [g.tensor(F32, shape) for shape in shapes], custom=options, version=version)
    g.refuse(f"{kind}: {words[-1]}", *words) if words else check(f"{kind} to {shapes}", g)


def options_of(**fields):
    builder = flexbuffers.Builder()
    with builder.Map():
        for key, value in fields.items():
            builder.Key(key)
            builder.TypedVectorFromElements(value) if isinstance(value, list) else builder.Add(value)
    return builder.Finish()


def landmarks():
    for left, right, angle in [(0, 5, 0.0), (5, 0, 0.0), (3, 8, 1.3)]:
        box = dict(left_rotation_idx=left, right_rotation_idx=right, target_rotation_radians=angle, subset_idxs=[1, 4, 2, 8, 7])
        options = options_of(**box, output_height=6, output_width=9, scale_x=1.5, scale_y=1.25)
        single("Landmarks2TransformMatrix", [floats(1, 9, 3) * 10], [(1, 4, 4)], options)
    for coordinates in [2, 3]:
        single("TransformLandmarks", [floats(1, 7, coordinates), floats(1, 4, 4)], [(1, 7, coordinates)])
    # The first crop's edges are the image's, and the second reaches past them.
    for rows, size in [([[1, 0, 0, 0], [0, 1, 0, 0]], (6, 7)), ([[0.9, -0.4, 5, 1.13], [0.3, 1.1, 5, -1.77]], (8, 5))]:
        matrix = F32([[*rows, [0, 0, 1, 0], [0, 0, 0, 1]]])
        single("TransformTensorBilinear", [floats(1, 6, 7, 3), matrix], [(1, *size, 3)], options_of(output_height=size[0], output_width=size[1]))
    single("TransformLandmarks", [floats(1, 7, 2), floats(1, 4, 4)], [(1, 7, 2)], version=1, words=["unsupported", "version 1"])


def pooling():
    options = lambda padding, strides, window, activation=0: struct.pack("<10i", padding, *strides[::-1], *window[::-1], activation, 0, 0, 0, 0)
    # Whole numbers, so that there are ties.
    x = np.round(floats(2, 6, 7, 3))
    for padding, strides, window, activation, size in [(1, (2, 2), (2, 2), 0, (3, 4)), (1, (2, 1), (3, 3), 1, (3, 7)), (2, (1, 3), (2, 3), 0, (5, 2))]:
        single("MaxPoolingWithArgmax2D", [x], [(2, *size, 3)] * 2, options(padding, strides, window, activation), 1)
    for window in [(2, 2), (3, 2)]:
        places = F32(random.integers(0, np.prod(window), x.shape) + 0.1)
        single("MaxUnpooling2D", [floats(*x.shape), places], [(2, 6 * window[0], 7 * window[1], 3)], options(1, window, window), 1)
    single("MaxUnpooling2D", [x, x], [()], options(1, (1, 1), (2, 2)), 1, words=["unsupported", "strides"])


def resampler():
    single("Resampler", [floats(2, 5, 6, 3), F32(random.uniform(-2, 7, (2, 5, 6, 2)))], [(2, 5, 6, 3)], version=1)


def face_mesh():
    g = Graph()
    g.model = schema.ModelT.InitFromPackedBuf((package / "modules/face_landmark/face_landmark_with_attention.tflite").read_bytes())
    y, x = np.mgrid[-1:1:192j, -1:1:192j]
    blob = lambda left, top, width, height: np.exp(-(((x + 0.2 * y - left) / width) ** 4) - ((y - 0.2 * x - top) / height) ** 4)
    face = blob(0, 0, 0.6, 0.8) - 0.7 * (blob(-0.25, -0.2, 0.12, 0.05) + blob(0.25, -0.2, 0.12, 0.05) + blob(0, 0.4, 0.2, 0.05))
    g.feed = {"input_1": F32(face[None, :, :, None] * [0.9, 0.7, 0.6])}
    check("the face mesh with irises", g, within=0.002)


for group in [landmarks, pooling, resampler] + [face_mesh] * bool(package):
    group()
