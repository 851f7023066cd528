#include "backends/gpu/operators/strided.h"

#include <algorithm>

namespace weft::gpu {
namespace {

bool AreFoursAligned(const Strided& simplified) {
  return simplified.offset.IsMultipleOf(4) && std::all_of(simplified.strides.begin(), simplified.strides.end() - 1,
                                                          [](Size stride) { return stride.IsMultipleOf(4); });
}

}  // namespace

Strided Strided::Simplified() const {
  Strided simple{.offset = offset};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].Is(1)) continue;
    const Size span = sizes[axis] * strides[axis];
    if (!simple.sizes.empty() && span.IsFixed() && simple.strides.back().Is(span.Now())) {
      simple.sizes.back() = simple.sizes.back() * sizes[axis];
      simple.strides.back() = strides[axis];
    } else {
      simple.sizes.push_back(sizes[axis]);
      simple.strides.push_back(strides[axis]);
    }
  }
  return simple.sizes.empty() ? Strided{{1}, {0}, offset} : simple;
}

// With one axis, the last four may reach past the end.
bool Strided::KeepsFours() const {
  const Strided simple = Simplified();
  const bool fillsRows = simple.sizes.size() == 1 || simple.sizes.back().IsMultipleOf(4);
  return fillsRows && simple.strides.back().Is(1) && AreFoursAligned(simple);
}

bool Strided::RepeatsFours() const {
  const Strided simple = Simplified();
  return (simple.sizes.size() == 1 || simple.sizes.back().IsMultipleOf(4)) && simple.strides.back().Is(0);
}

std::string Strided::IndexOf(wgsl::Shader& shader) const {
  const Strided simple = Simplified();
  std::string index = shader.Fill("$offset", {{"offset", offset}});
  for (size_t axis = 0; axis < simple.sizes.size(); ++axis) {
    if (simple.strides[axis].Is(0)) continue;
    const Size inner = Volume(simple.sizes, axis + 1);
    index += inner.Is(1) ? " + i" : shader.Fill(" + i / $inner", {{"inner", inner}});
    if (axis > 0) index += shader.Fill(" % $size", {{"size", simple.sizes[axis]}});
    if (!simple.strides[axis].Is(1)) index += shader.Fill(" * $stride", {{"stride", simple.strides[axis]}});
  }
  return index;
}

Sizes LaidOutStridesOf(const Kernel& kernel, const Tensor& tensor) {
  Sizes laidOut = kernel.SizesOf(tensor);
  for (size_t axis = 0; axis < laidOut.size(); ++axis)
    laidOut[axis] = Size::FixedIf(laidOut[axis].IsFixed(), tensor.LaidOutShape()[axis]);
  return StridesOf(laidOut);
}

std::string DefineStrided(Kernel& kernel, DataType type, const Strided& strided, Lanes lanes,
                          const std::function<std::string(Lanes)>& reader) {
  const bool keepsFours = lanes == Lanes::Four && strided.KeepsFours();
  std::string name = kernel.AddFunction(
      "(i: u32) -> $vector { return $read($index); }",
      {{"vector", VectorOf(type)}, {"read", reader(FourIf(keepsFours))}, {"index", strided.IndexOf(kernel)}});
  if (lanes == Lanes::One || keepsFours || strided.RepeatsFours()) return name;
  return wgsl::DefineFourByOne(kernel, type, name);
}

}  // namespace weft::gpu
