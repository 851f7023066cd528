"""`write FOLDER` saves an array in every form that NumPy has. `check FOLDER` compares the files of those names."""

import itertools
import json
import sys

import numpy as np

TYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool".split()
SHAPES = [(2, 3, 4), (3, 2), (5,), (), (2, 0, 3)]
VERSIONS = itertools.cycle([(1, 0), (2, 0), (3, 0)])

command, folder = sys.argv[1:]
random = np.random.default_rng(1)
listed = []
for kind, byte_order, order, shape in itertools.product(TYPES, "<>", "CF", SHAPES):
    if kind != "float32" and shape != SHAPES[0]:
        continue
    if "int" in kind:
        array = random.integers(np.iinfo(kind).min, np.iinfo(kind).max, shape, dtype=kind)
    else:
        array = np.asarray(random.normal(size=shape) > 0 if kind == "bool" else random.normal(size=shape), kind)
    name = f"a{len(listed)}"
    listed.append({"name": name, "type": kind, "shape": shape})
    if command == "write":
        with open(f"{folder}/{name}.npy", "wb") as file:
            stored = np.asarray(array, array.dtype.newbyteorder(byte_order), order=order)
            np.lib.format.write_array(file, stored, next(VERSIONS))
    else:
        np.testing.assert_array_equal(np.load(f"{folder}/{name}.npy"), array, name, strict=True)

if command == "write":
    np.save(f"{folder}/doubles.npy", np.array([[-1.5, 2.0]]))
    np.save(f"{folder}/longs.npy", np.array([[1, 300]]))
    np.save(f"{folder}/complex.npy", np.array([[1j, 2]]))
    np.save(f"{folder}/objects.npy", np.array([[{}, 2]]))
    np.save(f"{folder}/records.npy", np.zeros(2, [("a", "f4")]))
    np.savez(f"{folder}/archive.npz", x=np.zeros(2))
    np.save(f"{folder}/doubled.npy", np.array([[-3, 4]], "float32"))
print(json.dumps(listed))
