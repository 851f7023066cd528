"""Deformable convolutions and the pooling of boxes. onnxruntime gives the expected values."""

import itertools

import numpy as np
from cases import choose, emit, floats, model_for, random
from onnx import numpy_helper
from reference import check, results_of


def build(body, feeds, constants=None, opset=19):
    """An input is open wherever its sizes differ among the feeds."""
    varying = lambda name: [axis for axis, sizes in enumerate(zip(*(feed[name].shape for feed in feeds))) if len(set(sizes)) > 1]  # noqa: E731
    model = model_for(body, feeds[0], open={name: varying(name) for name in feeds[0]}, opset=opset)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items())
    return model


def case(body, feeds, constants=None, opset=19):
    check(f"{body} on {[feed['x'].shape for feed in feeds]}", build(body, feeds, constants, opset), *feeds)


def deform(kernel, channels, outputs, images, group=1, offset_group=1, masked=True, strides=None, dilations=None, pads=None):
    """A node, its feeds and its weights. Each image is a batch size and the sizes of its space."""
    axes, points = len(kernel), offset_group * np.prod(kernel)
    strides, dilations, pads = strides or [1] * axes, dilations or [1] * axes, pads or [0] * 2 * axes
    feeds = []
    for batch, *space in images:
        sizes = (np.array(space) + pads[:axes] + pads[axes:] - (np.array(kernel) - 1) * dilations - 1) // strides + 1
        feeds.append({"x": floats(batch, channels, *space), "offsets": floats(batch, points * axes, *sizes) * 2})
        if masked:
            feeds[-1]["mask"] = floats(batch, points, *sizes)
    settings = f"group = {group}, offset_group = {offset_group}, strides = {strides}, dilations = {dilations}, pads = {pads}"
    body = f"y = DeformConv<{settings}>(x, w, offsets{', b, mask' if masked else ''})"
    return body, feeds, {"w": floats(outputs, channels // group, *kernel) / 4, **({"b": floats(outputs)} if masked else {})}


def deformable():
    lists = lambda count, *options: [choose(*options) for _ in range(count)]  # noqa: E731
    for group, offset_group in itertools.product([1, 2, 6], [1, 2, 3]):
        for images in [[(2, 7, 8)], [(1, 6, 9), (3, 8, 5)]]:
            window = {"strides": lists(2, 1, 2), "dilations": lists(2, 1, 2), "pads": lists(4, 0, 1, 2)}
            case(*deform(lists(2, 1, 2, 3), 6, group * choose(1, 5), images, group, offset_group, choose(True, False), **window))
    # With so many channels and an open size, the pixels are taken in bands, some of which are empty.
    for group, offset_group in [(1, 1), (2, 4)]:
        case(*deform([3, 3], 72, 4, [(1, 4, 4), (2, 3, 5), (1, 1, 2)], group, offset_group, pads=[1] * 4))
    # The pixels of a long image must not lose their fractions.
    body, feeds, constants = deform([1, 2], 1, 1, [(1, 1, 3000)], masked=False)
    case(body, [{**feed, "offsets": np.round(feed["offsets"] * 4) / 4} for feed in feeds], constants)
    # As background removers have it.
    body = """a = Conv<pads = [1, 1, 1, 1]>(x, u)  c = Conv<pads = [1, 1, 1, 1]>(x, v)  s = Sigmoid(c)  m = Add(s, s)
        d = DeformConv<pads = [1, 1, 1, 1]>(x, w, a, "", m)  n = BatchNormalization(d, b, b, b, one)  y = Relu(n)"""
    constants = {"u": floats(18, 8, 3, 3) / 8, "v": floats(9, 8, 3, 3) / 8, "w": floats(16, 8, 3, 3) / 8}
    case(body, [{"x": floats(1, 8, 9, 9)}], {**constants, "b": floats(16), "one": np.ones(16, np.float32)})


def deformable_on_other_axes():
    """onnxruntime and ONNX's reference take only images. With one row, that is a signal, and volumes are sums of images."""
    body, [feed], constants = deform([3], 4, 6, [(2, 9)], 2, 2, strides=[2], dilations=[2], pads=[1, 2])
    flat = deform([1, 3], 4, 6, [], 2, 2, strides=[1, 2], dilations=[1, 2], pads=[0, 1, 0, 2])[0]
    rows = {name: value[:, :, None] for name, value in feed.items()}
    rows["offsets"] = np.stack([rows["offsets"] * 0, rows["offsets"]], 2).reshape(2, 12, 1, -1)
    expected = results_of(build(flat, [rows], {**constants, "w": constants["w"][:, :, None]}), rows)["y"][:, :, 0]
    emit("DeformConv of a signal", build(body, [feed], constants), [(feed, {"y": expected})])

    # The filter has one plane, and each tap moves a quarter of the way to the next.
    body, [feed], constants = deform([1, 2, 3], 4, 2, [(1, 3, 5, 6)], masked=False)
    offsets = feed["offsets"].reshape(1, 6, 3, 3, 4, 4)
    offsets[:, :, 0] = 0.25
    blended = 0.75 * feed["x"] + 0.25 * np.pad(feed["x"][:, :, 1:], [(0, 0), (0, 0), (0, 1), (0, 0), (0, 0)])
    planes = {"x": blended[0].swapaxes(0, 1), "offsets": offsets[0, :, 1:].reshape(12, 3, 4, 4).swapaxes(0, 1)}
    flat = build("y = DeformConv(x, w, offsets)", [planes], {"w": constants["w"][:, :, 0]})
    emit("DeformConv of a volume", build(body, [feed], constants), [(feed, {"y": results_of(flat, planes)["y"].swapaxes(0, 1)[None]})])


def boxes(count):
    """Inside an image of 20 pixels, over its edges, beyond it, tiny, and many times its size."""
    ranges = [(0, 20), (-6, 26), (30, 50), (7, 7.5), (-300, 400)]
    corners = [np.sort(random.uniform(*ranges[i % 5], (2, 2)), 0) for i in range(count)]
    return np.array(corners, np.float32).reshape(count, 4)


def aligned():
    corners = 'coordinate_transformation_mode = "output_half_pixel", '
    for (opset, coordinates), mode, ratio in itertools.product([(10, ""), (16, ""), (16, corners)], ["avg", "max"], [0, 2]):
        sizes = f"output_height = {choose(1, 3)}, output_width = {choose(2, 7)}, spatial_scale = {choose(0.5, 0.3)}"
        body = f'y = RoiAlign<{coordinates}mode = "{mode}", sampling_ratio = {ratio}, {sizes}>(x, boxes, images)'
        shapes = [(10, (2, 5, 7, 8)), (0, (2, 5, 7, 8)), (6, (2, 5, 9, 6))]
        case(body, [{"x": floats(*shape), "boxes": boxes(count), "images": random.integers(0, 2, count)} for count, shape in shapes], opset=opset)
    # torchvision lists a box's image before its corners. Bins of whole pixels must not take a sample too many.
    body = """first = Gather<axis = 1>(rois, zero)  images = Cast<to = 7>(first)  boxes = Gather<axis = 1>(rois, rest)
        y = RoiAlign<output_height = 7, output_width = 7, spatial_scale = 0.25>(x, boxes, images)"""
    rois = np.float32([[0, 0, 0, 28, 56], [0, 4, 8, 88, 92], [0, 5, 5, 5, 5]])
    case(body, [{"x": floats(1, 40, 24, 24), "rois": rois}], {"zero": np.int64(0), "rest": np.int64([1, 2, 3, 4])})


def pooled():
    for shape, scale in [([1, 1], 1.0), ([3, 2], 0.5), ([7, 7], 0.5), ([2, 6], 0.3)]:
        rois = lambda count: np.c_[random.integers(0, 2, count), choose(np.round, np.array)(boxes(count))].astype(np.float32)  # noqa: E731
        feeds = [{"x": floats(2, 5, *sizes) - 1, "rois": rois(count)} for count, sizes in [(15, (9, 10)), (0, (9, 10)), (5, (12, 7))]]
        case(f"y = MaxRoiPool<pooled_shape = {shape}, spatial_scale = {scale}>(x, rois)", feeds)


def other_floats():
    for kind in [np.float16, np.float64]:
        cast = lambda arrays: {name: value.astype(kind) for name, value in arrays.items()}  # noqa: E731
        body, feeds, constants = deform([3, 3], 64, 16, [(1, 3, 4), (1, 4, 3)], pads=[1] * 4)
        case(body, [cast(feed) for feed in feeds], cast(constants))
        feed = {**cast({"x": floats(1, 4, 20, 20), "boxes": boxes(4)}), "images": np.zeros(4, np.int64)}
        body = "y = RoiAlign<output_height = 2, output_width = 3>(x, boxes, images)"
        # The expected values are computed in float32 at least, as weftnn does.
        wide = {name: value.astype(np.float32) if value.dtype == np.float16 else value for name, value in feed.items()}
        emit(f"RoiAlign on {np.dtype(kind)}", build(body, [feed]), [(feed, cast(results_of(build(body, [wide]), wide)))])


def as_exported():
    # torchvision's detectors put each level's boxes back in order. The other shapes only look like that.
    body = "r = Reshape(rows, column)  i = Expand(r, target)  y = ScatterElements<reduction = \"{}\">(x, i, updates)"
    for reduction, target, column in [("none", [1, 3, 2], [-1, 1, 1]), ("add", [3, 2], [-1, 1, 1]), ("none", [1, 2, 2], [-1, 1, 1])]:
        feeds = [{"x": floats(6, 3, 2), "rows": np.int64(rows), "updates": floats(len(rows), *target[-2:])} for rows in [[4, 0, -1], [], [2]]]
        case(body.format(reduction), feeds, {"target": np.int64(target), "column": np.int64(column)})
    for rows, target, column in [([4], [2, 3, 2], [1, 1, 1]), ([4, 0], [1, 3, 2], [1, 1, 2])]:
        feed = {"x": floats(6, 3, 2), "rows": np.int64(rows), "updates": floats(*target)}
        case(body.format("add"), [feed], {"target": np.int64(target), "column": np.int64(column)})
    # PyTorch's indices count within a plane, and its unpooling is a ScatterND.
    body = """a, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)  b, j = MaxPool<kernel_shape = [1, 1]>(x)
        firsts = Slice(j, zeros, ones, axes)  within = Sub(i, firsts)  places = Add(within, firsts)
        column = Reshape(places, tall)  values = Reshape(a, flat)  count = Size(x)  length = Reshape(count, flat)
        empty = ConstantOfShape(length)  filled = ScatterND(empty, column, values)  shape = Shape(x)  y = Reshape(filled, shape)"""
    lists = {"zeros": [0, 0], "ones": [1, 1], "axes": [2, 3], "tall": [-1, 1], "flat": [-1]}
    for shapes in [[(2, 9, 6, 8)], [(1, 4, 5, 7), (2, 4, 4, 2)]]:
        case(body, [{"x": floats(*shape)} for shape in shapes], {name: np.int64(values) for name, values in lists.items()})


for group in [deformable, deformable_on_other_axes, aligned, pooled, other_floats, as_exported]:
    group()
