"""Writes small TFLite models, and has ai-edge-litert run them."""

import pathlib
import sys

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

sys.path.append(str(pathlib.Path(__file__).parent.parent / "onnx"))
from cases import emit  # noqa: E402


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


def run_in_turn(content, feeds, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    """Each feed with its results, from one interpreter, which keeps its variables."""
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    runs = []
    for feed in feeds:
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], feed[port["name"]])
        interpreter.invoke()
        runs.append((feed, {port["name"]: interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}))
    return runs


class Written:
    """A file that another tool wrote, for `emit`."""

    def __init__(self, content):
        self.SerializeToString = lambda: bytes(content)


class Graph:
    def __init__(self, main=None):
        """With `main`, it is a further graph of that one's model."""
        self.graph = table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.model = main.model if main else table("Model", version=3, subgraphs=[], buffers=[table("Buffer")], operatorCodes=[])
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)
        self.feed = {}

    def tensor(self, dtype, shape=(), scale=None, zero=0, axis=0, name=None, **fields):
        index = len(self.graph.tensors)
        if scale is not None:
            scales = np.atleast_1d(scale).astype(np.float32)
            zeros = np.broadcast_to(zero, scales.shape).astype(np.int64)
            fields["quantization"] = table("QuantizationParameters", scale=scales, zeroPoint=zeros, quantizedDimension=axis)
        kind = getattr(schema.TensorType, dtype if isinstance(dtype, str) else np.dtype(dtype).name.upper())
        self.graph.tensors.append(table("Tensor", type=kind, shape=list(shape), name=name or f"t{index}", **fields))
        return index

    def constant(self, array, *quantization, shape=None, **fields):
        self.model.buffers.append(table("Buffer", data=np.frombuffer(array.tobytes(), np.uint8)))
        buffer = len(self.model.buffers) - 1
        return self.tensor(array.dtype, shape or array.shape, *quantization, buffer=buffer, **fields)

    def ints(self, values):
        return self.constant(np.array(values, np.int32))

    def input(self, array, *quantization, **fields):
        index = self.tensor(array.dtype, array.shape, *quantization, **fields)
        self.graph.inputs.append(index)
        self.feed[self.graph.tensors[index].name] = array
        return index

    def operator(self, kind, inputs, output, options=None, custom=None, version=None, **fields):
        """The last operator's output or outputs are the model's. `custom` is the options of a custom operator."""
        code = getattr(schema.BuiltinOperator, kind if custom is None else "CUSTOM")
        codes = self.model.operatorCodes
        codes.append(table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127)))
        codes[-1].version = version or (2 if kind == "BROADCAST_TO" else 1)
        self.graph.outputs = output if isinstance(output, list) else [output]
        entry = table("Operator", opcodeIndex=len(codes) - 1, inputs=inputs, outputs=self.graph.outputs)
        if custom is not None:
            codes[-1].customCode, entry.customOptions = kind, list(custom)
        if options:
            union = "Options" if hasattr(schema.BuiltinOptions, f"{options}Options") else "Options2"
            setattr(entry, f"builtin{union}Type", getattr(getattr(schema, f"Builtin{union}"), f"{options}Options"))
            setattr(entry, f"builtin{union}", table(f"{options}Options", **fields))
        self.graph.operators.append(entry)
        return output

    def composite(self, name, inputs, output, decomposition):
        fields = dict(name=name, decompositionSubgraphIndex=decomposition.index, compositeAttributes=list(flexbuffers.Dumps({})))
        return self.operator("STABLEHLO_COMPOSITE", inputs, output, "StableHLOComposite", **fields)

    def SerializeToString(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def run(self, kernels=OpResolverType.BUILTIN_REF, times=1):
        interpreter = Interpreter(model_content=self.SerializeToString(), experimental_op_resolver_type=kernels)
        interpreter.allocate_tensors()
        for _ in range(times):
            for index, array in zip(self.graph.inputs, self.feed.values()):
                interpreter.set_tensor(index, array)
            interpreter.invoke()
        # It can't hand over a tensor that came out empty.
        read = lambda port: np.zeros(port["shape"], port["dtype"]) if 0 in port["shape"] else interpreter.get_tensor(port["index"])
        return {port["name"]: read(port) for port in interpreter.get_output_details()}

    def check(self, name, kernels=OpResolverType.BUILTIN_REF, **details):
        emit(name, self, [(self.feed, self.run(kernels))], **details)

    def check_signature(self, key, feeds, **options):
        interpreter = Interpreter(model_content=self.SerializeToString(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        run = interpreter.get_signature_runner(key)
        emit(f"signature {key} {options}", self, [(feed, run(**feed)) for feed in feeds], options=dict(signature=key, **options))

    def check_runs(self, name, feeds, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES, **details):
        emit(name, self, run_in_turn(self.SerializeToString(), feeds, kernels), **details)

    def refuse(self, name, *words):
        emit(name, self, [], words=words)
