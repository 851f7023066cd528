"""export.py REPOSITORY FOLDER: exports a language model in transformers.js's layout, in four of its dtypes."""

import json
import logging
import sys
from pathlib import Path

import torch  # noqa: F401  Before the others, so that they use its C++ library, which is the newer.

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel
from optimum.exporters.onnx import main_export

logging.disable(logging.WARNING)
repository, folder = sys.argv[1], Path(sys.argv[2])
main_export(repository, folder, task="text-generation-with-past", library_name="transformers", atol=1e-3)
(folder / "onnx").mkdir()
floats = (folder / "model.onnx").rename(folder / "onnx/model.onnx")

quantize_dynamic(floats, floats.with_stem("model_quantized"), weight_type=QuantType.QInt8)

blocks = MatMulNBitsQuantizer(onnx.load(floats), block_size=32, is_symmetric=True)
blocks.process()
onnx.save(blocks.model.model, floats.with_stem("model_q4"))

halves = OnnxModel(onnx.load(floats))
halves.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True, disable_shape_infer=True)
halves.topological_sort()
onnx.save(halves.model, floats.with_stem("model_fp16"))

# transformers.js looks for the template here.
settings = folder / "tokenizer_config.json"
template = (folder / "chat_template.jinja").read_text()
settings.write_text(json.dumps(json.loads(settings.read_text()) | {"chat_template": template}))
