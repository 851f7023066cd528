"""tflite.py PHOTO MODEL...: quantizes image models as the TFLite converter does, and has ai-edge-litert run them."""

import pathlib
import sys

import numpy as np
from converter import crops, quantize, read, widen_weights
from PIL import Image

sys.path.append(str(pathlib.Path(__file__).parent.parent / "tflite"))
from writer import OpResolverType, emit  # noqa: E402

# The types of the ports, the activations and the biases.
SCHEMES = {
    "int8": (np.int8, np.int8, np.int32),
    "int8 with uint8 ports": (np.uint8, np.int8, np.int32),
    "int16 activations": (np.float32, np.int16, np.int64),
}

photo = Image.open(sys.argv[1]).convert("RGB")
for file in map(pathlib.Path, sys.argv[2:]):
    floats = widen_weights(read(file.read_bytes()))
    samples = list(crops(photo, floats.graph.tensors[floats.graph.inputs[0]].shape[1]))
    for scheme, types in SCHEMES.items():
        g = read(quantize(floats.SerializeToString(), samples, *types))
        port, x = g.graph.tensors[g.graph.inputs[0]], samples[0]
        if types[0] != np.float32:
            limits = np.iinfo(types[0])
            x = np.clip(np.round(x / port.quantization.scale) + port.quantization.zeroPoint, limits.min, limits.max)
        g.feed = {port.name.decode(): x.astype(types[0])}
        runs = [(g.feed, g.run(kernels)) for kernels in [OpResolverType.BUILTIN_REF, OpResolverType.BUILTIN]]
        emit(f"{file.stem}, {scheme}", g, runs)
