#include "optimizer/passes.h"
#include "optimizer/rewriting.h"

namespace weft {
namespace {

/// Whether the coordinates list every position of a box in order, starting from the first of them.
bool ListsBox(const Ints& coordinates, const Shape& sizes) {
  auto next = coordinates.begin();
  for (Indexer at(sizes); at; ++at) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (*next++ != coordinates[axis] + at[axis]) return false;
    }
  }
  return true;
}

/// Puts a patch into a tensor that is as large as it on the axes before `axis`.
Value Splice(const Builder& builder, Value whole, Value patch, const Ints& corner, size_t axis) {
  if (axis == corner.size()) return patch;
  const int64_t size = ShapeOf(whole)[axis];
  const int64_t start = corner[axis];
  const int64_t end = start + ShapeOf(patch)[axis];
  if (end - start == size) return Splice(builder, whole, patch, corner, axis + 1);
  const auto position = static_cast<int64_t>(axis);
  const auto part = [&](int64_t from, int64_t to) {
    return builder.Add(SliceDescriptor{{from}, {to}, {position}}, {whole});
  };
  Producers parts;
  if (start > 0) parts.emplace_back(part(0, start));
  parts.emplace_back(Splice(builder, part(start, end), patch, corner, axis + 1));
  if (end < size) parts.emplace_back(part(end, size));
  return builder.Add(ConcatDescriptor{position}, parts);
}

Value SpliceBox(const Builder& builder, Layer& layer) {
  const auto* scatter = layer.GetDescriptor().If<ScatterDescriptor>();
  if (scatter == nullptr || Descriptor(*scatter) != ScatterDescriptor{}) return nullptr;
  Value whole = layer.GetSource(0);
  const Tensor* indices = ConstantOf(layer.GetSource(1));
  if (indices == nullptr || indices->info.ElementCount() == 0 || !whole->GetTensorInfo().IsFixed()) return nullptr;
  const Ints coordinates = Read<int64_t>(*indices);
  const auto depth = static_cast<ptrdiff_t>(indices->info.shape.back());
  const Ints corner(coordinates.begin(), coordinates.begin() + depth);
  Shape box(coordinates.end() - depth, coordinates.end());
  for (size_t axis = 0; axis < box.size(); ++axis) {
    if (corner[axis] < 0 || box[axis] < corner[axis] || box[axis] >= ShapeOf(whole)[axis]) return nullptr;
    box[axis] += 1 - corner[axis];
  }
  if (Volume(box) * depth != std::ssize(coordinates) || !ListsBox(coordinates, box)) return nullptr;
  box.insert(box.end(), ShapeOf(whole).begin() + depth, ShapeOf(whole).end());
  return Splice(builder, whole, builder.Reshape(layer.GetSource(2), box), corner, 0);
}

}  // namespace

void SpliceScatteredBoxes(Network& network) { RewriteLayers(network, SpliceBox); }

}  // namespace weft
