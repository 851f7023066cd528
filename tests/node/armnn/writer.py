"""Writes small Arm NN files. A table is a tuple of its fields in the order of their ids, with None for the default."""

import pathlib
import sys

import flatbuffers
import numpy as np

sys.path.append(str(pathlib.Path(__file__).parent.parent / "onnx"))
from cases import emit  # noqa: E402

TYPES = {"float16": 0, "float32": 1, "int32": 3, "bool": 4, "uint8": 6, "int16": 7, "int8": 8, "int64": 10}
CONSTANT, INPUT, OUTPUT = 5, 9, 11
byte = np.uint8


class Connection(tuple):
    """A layer's index and one of its output slots."""


class Shared:
    """A value that the file holds once, however many tables refer to it."""

    def __init__(self, value):
        self.value, self.offset = value, None


def pack(builder, value):
    if isinstance(value, Shared):
        value.offset = value.offset or pack(builder, value.value)
        return value.offset
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value.ravel())
    if isinstance(value, list):
        if not value or isinstance(value[0], int):
            return pack(builder, np.array(value, np.int32))
        items = [pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = [pack(builder, field) if type(field) in (str, np.ndarray, list, tuple, Shared) else None for field in value]
    builder.StartObject(len(value))
    for slot, (field, offset) in enumerate(zip(value, offsets)):
        if offset:
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        elif isinstance(field, Connection):
            for number in reversed(field):
                builder.PrependUint32(number)
            builder.PrependStructSlot(slot, builder.Offset(), 0)
        elif field is not None:
            kind = {bool: "Bool", byte: "Uint8", int: "Int32", float: "Float32"}[type(field)]
            getattr(builder, f"Prepend{kind}Slot")(slot, field, None)
    return builder.EndObject()


def info(array, *quantization):
    return (list(array.shape), byte(TYPES[array.dtype.name]), *quantization)


def tensor(array, *quantization):
    width = array.dtype.itemsize
    return (info(array, *quantization), byte(width.bit_length()), (np.ascontiguousarray(array).view(f"i{width}"),))


class Graph:
    def __init__(self, versions=(1, 1, 1)):
        self.layers, self.feed, self.expected, self.versions = [], {}, {}, versions

    def layer(self, tag, inputs, outputs, *fields, binding=None, name=""):
        """Indices are not positions, and each layer is listed before those that feed it."""
        index = 100 + 3 * len(self.layers)
        base = (index, name, None, list(enumerate(inputs)), list(enumerate(outputs)))
        self.layers.insert(0, (byte(tag), (base if binding is None else (base, binding), *fields)))
        return [Connection((index, slot)) for slot in range(len(outputs))]

    def input(self, array, *quantization):
        binding = 7 * len(self.feed) - 3
        self.feed[str(binding)] = array
        return self.layer(INPUT, [], [info(array, *quantization)], binding=binding)[0]

    def constant(self, array, *quantization):
        return self.layer(CONSTANT, [], [info(array, *quantization)], tensor(array, *quantization))[0]

    def expect(self, tag, inputs, results, *fields, quantization=()):
        for source, array in zip(self.layer(tag, inputs, [info(each, *quantization) for each in results], *fields), results):
            self.layer(OUTPUT, [source], [], binding=len(self.expected))
            self.expected[str(len(self.expected))] = array
        return self

    def SerializeToString(self):
        builder = flatbuffers.Builder()
        builder.Finish(pack(builder, (self.layers, None, None, self.versions)))
        return bytes(builder.Output())

    def check(self, name):
        emit(name, self, [(self.feed, self.expected)])

    def refuse(self, code, *words):
        emit(" ".join(words), self, [], code=code, words=words)
