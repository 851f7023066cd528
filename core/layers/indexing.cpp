#include "layers/indexing.h"

#include <cstring>

#include "base/numbers.h"

namespace weft {
namespace {

IndexedSlices FindElements(const Shape& shape, const Tensor& indices, size_t axis) {
  const bool isWide = indices.info.type == DataType::Int64;
  const Ints widened = isWide ? Ints() : Read<int64_t>(indices);
  Ints strides = StridesOf(shape);
  const auto stride = static_cast<size_t>(std::exchange(strides[axis], 0));
  IndexedSlices slices{.starts = std::vector<size_t>(indices.info.ElementCount())};
  Shape rows = indices.info.shape;
  const int64_t columns = std::exchange(rows.back(), 1);
  const int64_t size = shape[axis];
  const auto step = static_cast<size_t>(strides.back());
  const int64_t* value = isWide ? reinterpret_cast<const int64_t*>(indices.Data()) : widened.data();
  size_t* start = slices.starts.data();
  for (Indexer row(rows); row && columns > 0; ++row) {
    auto first = static_cast<size_t>(Dot(*row, strides));
    for (const int64_t* end = value + columns; value != end; first += step)
      *start++ = first + (static_cast<size_t>(ResolveIndex(*value++, size)) * stride);
  }
  return slices;
}

IndexedSlices FindSlices(const Shape& shape, const Tensor& indices, size_t axis) {
  const Ints values = Read<int64_t>(indices);
  const Shape& lists = indices.info.shape;
  const size_t end = axis + static_cast<size_t>(lists.back());
  const auto perBatch = static_cast<size_t>(Volume(lists, axis, lists.size() - 1));
  IndexedSlices slices{.starts = std::vector<size_t>(static_cast<size_t>(Volume(lists, 0, lists.size() - 1))),
                       .length = static_cast<size_t>(Volume(shape, end))};
  auto next = values.begin();
  for (size_t i = 0, count = slices.starts.size(); i < count; ++i) {
    auto slice = static_cast<int64_t>(i < perBatch ? 0 : i / perBatch);
    for (size_t a = axis; a < end; ++a) slice = (slice * shape[a]) + ResolveIndex(*next++, shape[a]);
    slices.starts[i] = static_cast<size_t>(slice) * slices.length;
  }
  return slices;
}

}  // namespace

void FailForIndex(int64_t index, int64_t size) {
  Fail(ErrorCode::InvalidInput, "the index ", index, " is out of range for an axis of size ", size);
}

TensorInfo IndexedInfo(const Operation& operation, Indexing indexing, int64_t axis) {
  const Shape& input = operation.InputShape(0);
  const size_t position = ResolveAxis(axis, input.size());
  TensorInfo info{.shape = operation.InputShape(1), .type = operation.InputType()};
  Shape& shape = info.shape;
  const auto require = [&](bool fits) {
    Require(fits, "the indices, ", operation.Input(1).info, ", don't fit the input, ", operation.Input(0).info,
            ", at axis ", axis);
  };
  if (indexing == Indexing::AlongAxis) {
    require(shape.size() == input.size());
    for (size_t i = 0; i < shape.size(); ++i) require(i == position || input[i] == kOpen || shape[i] <= input[i]);
    return info;
  }
  require(shape.size() > position && shape.back() != 0 &&
          shape.back() <= std::ssize(input) - static_cast<int64_t>(position));
  for (size_t i = 0; i < position; ++i) require(MayBeEqual(shape[i], input[i]));
  if (shape.back() == kOpen) return {.type = info.type, .hasRank = false};
  const auto rest = input.begin() + static_cast<ptrdiff_t>(position) + static_cast<ptrdiff_t>(shape.back());
  shape.pop_back();
  shape.insert(shape.end(), rest, input.end());
  return info;
}

IndexedSlices FindIndexedSlices(const Operation& operation, Indexing indexing, int64_t axis) {
  const Shape& shape = operation.InputShape();
  return (indexing == Indexing::AlongAxis ? FindElements : FindSlices)(shape, operation.Input(1),
                                                                       ResolveAxis(axis, shape.size()));
}

std::byte* GatherSlices(const IndexedSlices& slices, size_t elementBytes, const std::byte* from, std::byte* to) {
  // A copy of any size costs as much as about ten of a fixed one.
  constexpr size_t kWord = sizeof(float);
  const size_t bytes = slices.length * elementBytes;
  const bool isFewWords = bytes % kWord == 0 && bytes <= 8 * kWord;
  if (bytes == kWord) {
    for (const size_t start : slices.starts)
      std::memcpy(std::exchange(to, to + kWord), from + (start * elementBytes), kWord);
    return to;
  }
  for (const size_t start : slices.starts) {
    const std::byte* slice = from + (start * elementBytes);
    if (isFewWords) {
      for (size_t done = 0; done < bytes; done += kWord) std::memcpy(to + done, slice + done, kWord);
    } else {
      CopyBytes(to, slice, bytes);
    }
    to += bytes;
  }
  return to;
}

}  // namespace weft
