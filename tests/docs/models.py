"""Small files with the names, formats and ports that the manual's examples assume."""

import importlib
import pathlib
import sys

import numpy as np

sys.path.append(str(pathlib.Path(__file__).parent.parent / "node"))
tflite, armnn = (importlib.import_module(f"{kind}.writer") for kind in ["tflite", "armnn"])

g = tflite.Graph()
tokens = g.input(np.zeros((1, 4), np.int32), shapeSignature=[1, -1])
vectors = g.operator("GATHER", [g.constant(np.eye(3, dtype=np.float32)), tokens], g.tensor(np.float32, (1, 4, 3)), "Gather")
ports = {side: [tflite.table("TensorMap", name=name, tensorIndex=index)] for side, name, index in [("inputs", "tokens", tokens), ("outputs", "vectors", vectors)]}
g.model.signatureDefs = [tflite.table("SignatureDef", signatureKey="serving_default", subgraphIndex=0, **ports)]
g.check("encoder.tflite")

g = tflite.Graph()
pixels = g.input(np.zeros((1, 4), np.uint8), 0.0078, 127)
g.operator("LOGISTIC", [pixels], g.tensor(np.uint8, (1, 4), 1 / 256, 0))
g.check("mobilenet_v2_int8.tflite")

g = armnn.Graph()
pixels = np.zeros((1, 4), np.float32)
SOFTMAX = 15
g.expect(SOFTMAX, g.layer(armnn.INPUT, [], [armnn.info(pixels)], binding=0), [pixels], (1.0, 1)).check("network.armnn")

sys.path.append(str(pathlib.Path(__file__).parent.parent / "node/onnx"))
cases = importlib.import_module("cases")
species = 'classlabels_strings = ["setosa", "versicolor", "virginica"]'
weights = "coefficients = [0.0, 0.0, -2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0], intercepts = [5.0, 0.0, -10.0]"
iris = cases.parse(f"""g (float[?, 4] X) => (output_label, output_probability) {{
    output_label, scores = ai.onnx.ml.LinearClassifier <{species}, {weights}, post_transform = "SOFTMAX"> (X)
    output_probability = ai.onnx.ml.ZipMap <{species}> (scores)
}}""")
iris.opset_import.add(domain="ai.onnx.ml", version=1)
cases.emit("iris.onnx", iris, [])
