"""Writes every case of the sweep."""

import onnx_cases
import tflite_cases

for group in onnx_cases.GROUPS + tflite_cases.GROUPS:
    group()
