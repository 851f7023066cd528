"""Weights of 4 and 2 bits, and in blocks. ai-edge-litert gives the expected values.

With folders of packages as its arguments, the models are those that ai-edge-quantizer writes. Otherwise they are forms
that it doesn't."""

import contextlib
import sys
import types

import numpy as np
from writer import Graph, OpResolverType, Written, emit, run_in_turn, schema, table

from cases import floats, random

F32, I32 = np.float32, np.int32


def float_model(kind):
    g = Graph()
    if kind == "FULLY_CONNECTED":
        operands = [g.input(floats(1, 3, 128)), g.constant(floats(24, 128) / 8), g.constant(floats(24))]
        g.operator(kind, operands, g.tensor(F32, (1, 3, 24)), "FullyConnected", keepNumDims=True, fusedActivationFunction=1)
    elif kind == "CONV_2D":
        operands = [g.input(floats(1, 5, 5, 4)), g.constant(floats(6, 3, 3, 4) / 4), g.constant(floats(6))]
        g.operator(kind, operands, g.tensor(F32, (1, 5, 5, 6)), "Conv2D", strideH=1, strideW=1)
    elif kind == "BATCH_MATMUL":
        g.operator(kind, [g.input(floats(2, 3, 8)), g.constant(floats(2, 8, 6))], g.tensor(F32, (2, 3, 6)), "BatchMatMul")
    else:
        g.operator(kind, [g.input(I32([4, 0, 9])), g.constant(floats(10, 64))], g.tensor(F32, (3, 64)))
    ports = {side: [table("TensorMap", name=side, tensorIndex=getattr(g.graph, side)[0])] for side in ["inputs", "outputs"]}
    g.model.signatureDefs = [table("SignatureDef", signatureKey="serving_default", **ports)]
    return g


def from_quantizer():
    # Only its GPTQ needs SciPy, which is large.
    sys.modules.update({name: types.ModuleType(name) for name in ["scipy", "scipy.linalg"]})
    from ai_edge_quantizer import Quantizer, qtyping

    for kind, mode, bits, grain in [
        *(("FULLY_CONNECTED", "dynamic", 4, grain) for grain in ["TENSORWISE", "CHANNELWISE", "BLOCKWISE_32", "BLOCKWISE_128"]),
        ("FULLY_CONNECTED", "dynamic", 2, "CHANNELWISE"),
        *(("EMBEDDING_LOOKUP", "dynamic", bits, grain) for bits, grain in [(4, "CHANNELWISE"), (4, "BLOCKWISE_32"), (2, "CHANNELWISE")]),
        *((kind, "weight_only", 4, "CHANNELWISE") for kind in ["FULLY_CONNECTED", "CONV_2D", "BATCH_MATMUL", "EMBEDDING_LOOKUP"]),
        *((kind, "static", 4, "CHANNELWISE") for kind in ["FULLY_CONNECTED", "CONV_2D"]),
        ("CONV_2D", "dynamic", 4, "CHANNELWISE"),
    ]:
        g = float_model(kind)
        quantizer = Quantizer(bytearray(g.SerializeToString()))
        widths = (8, bits) if mode == "static" else (bits,)
        getattr(quantizer, f"add_{mode}_config")(".*", qtyping.TFLOperationName[kind], *widths, qtyping.QuantGranularity[grain])
        with contextlib.redirect_stdout(sys.stderr):
            ranges = quantizer.calibrate({"serving_default": [{"inputs": g.feed["t0"]}]}) if mode == "static" else None
            content = bytes(quantizer.quantize(ranges).quantized_model)
        is_product = kind != "EMBEDDING_LOOKUP" and mode != "weight_only"
        layers = ["BlockMatMul"] if kind == "FULLY_CONNECTED" and mode != "static" else None
        # LiteRT rounds the input of a dynamic product to 8 bits, and a static one's rounding may tip.
        runs = run_in_turn(content, [g.feed], OpResolverType.AUTO)
        emit(f"{kind} {mode} {bits} {grain}", Written(content), runs, within=0.05 if is_product else None, layers=layers)


def packed(g, values, kind, *steps):
    bits = int(kind[-1])
    fields = np.append(values.ravel(), [0] * (-values.size % (8 // bits))).astype(int).reshape(-1, 8 // bits) % (1 << bits)
    index = g.constant(np.uint8(fields @ (1 << np.arange(0, 8, bits))), *steps, shape=values.shape)
    g.graph.tensors[index].type = getattr(schema.TensorType, kind)
    return index


def in_blocks(g, index, scales, size, zero_points=None):
    zero_points = -1 if zero_points is None else g.constant(zero_points)
    details = table("BlockwiseQuantization", scales=g.constant(scales), zeroPoints=zero_points, blockSize=size)
    g.graph.tensors[index].quantization = table("QuantizationParameters", detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details)
    return index


def against_floats(name, build, pack, real, **details):
    """LiteRT runs the same operators on the numbers that the packed weights stand for."""
    ours, theirs = Graph(), Graph()
    build(ours, pack(ours))
    build(theirs, theirs.constant(F32(real)))
    theirs.feed = ours.feed
    emit(name, ours, [(ours.feed, theirs.run())], **details)


def by_hand():
    def product(depth):
        def build(g, weights):
            weights = g.operator("DEQUANTIZE", [weights], g.tensor(F32, (5, depth))) if g.graph.tensors[weights].type else weights
            g.operator("FULLY_CONNECTED", [g.input(floats(2, depth), name="x"), weights, -1], g.tensor(F32, name="y"), "FullyConnected")

        return build

    def lookup(g, table):
        g.operator("EMBEDDING_LOOKUP", [g.input(I32([4, 0]), name="x"), table], g.tensor(F32, name="y"))

    for kind, low, high, depth, zero in [("INT4", -8, 8, 7, 0), ("INT4", -8, 8, 20, 3), ("UINT4", 0, 16, 32, 6), ("INT2", -2, 2, 12, 0), ("INT2", -2, 2, 6, 0)]:
        values, scales = random.integers(low, high, (5, depth)), np.abs(floats(5)) + 0.1
        arguments = (lambda g: packed(g, values, kind, scales, zero)), (values - zero) * scales[:, None]
        against_floats(f"a product of {kind} by {depth}", product(depth), *arguments, layers=["BlockMatMul"] if depth > 7 else None)
        against_floats(f"a table of {kind} by {depth}", lookup, *arguments)
    for kind, size, has_zeros in [("INT4", 16, True), ("INT4", 4, False), ("INT8", 32, False), ("UINT4", 16, False), ("INT2", 16, False)]:
        values = random.integers(-2, 2, (5, 64)) * (50 if kind == "INT8" else 1) + (9 if kind == "UINT4" else 0)
        scales, zeros = np.float16(floats(5, 64 // size)), random.integers(-2, 2, (5, 64 // size), I32) * has_zeros
        arguments = (
            lambda g: in_blocks(g, packed(g, values, kind), scales, size, zeros if has_zeros else None),
            (values - zeros.repeat(size, 1)) * F32(scales).repeat(size, 1),
        )
        against_floats(f"a product of {kind} in blocks of {size}", product(64), *arguments, layers=["BlockMatMul"] if size > 4 else None)
        against_floats(f"a table of {kind} in blocks of {size}", lookup, *arguments)

    g = Graph()
    scales = np.abs(floats(3)) / 8 + 0.01
    operands = [g.input(random.integers(-128, 128, (1, 4, 4, 3), np.int8), 1 / 64, 3), packed(g, random.integers(-7, 8, (1, 3, 3, 3)), "INT4", scales, 0, 3)]
    operands.append(g.constant(random.integers(-99, 99, 3, I32), scales / 64))
    g.operator("DEPTHWISE_CONV_2D", operands, g.tensor(np.int8, (), 1 / 16, -2), "DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1)
    g.check("DEPTHWISE_CONV_2D of 4 bits", within=1)

    g = Graph()
    g.operator("QUANTIZE", [g.input(floats(4))], g.tensor("INT4", (4,), 0.5))
    g.refuse("a result of 4 bits", "unsupported", "'t1'", "only constants")
    for name, size, scales, *words in [("ragged blocks", 5, (2, 2), "unsupported", "divide"), ("too few scales", 4, (2, 1), "invalid-model", "blocks")]:
        g = Graph()
        g.operator("DEQUANTIZE", [in_blocks(g, packed(g, np.ones((2, 8)), "INT4"), floats(*scales), size)], g.tensor(F32))
        g.refuse(name, *words)


sys.path += sys.argv[1:]
from_quantizer() if sys.argv[1:] else by_hand()
