// What the layers that take indices share. The input is their first tensor, and the indices their second.
#pragma once

#include <vector>

#include "graph/operation.h"

namespace weft {

[[noreturn]] void FailForIndex(int64_t index, int64_t size);

/// Turns a negative index into its position, and throws if it is out of range.
[[gnu::always_inline]] inline int64_t ResolveIndex(int64_t index, int64_t size) {
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(size)) [[likely]]
    return index;
  if (index < -size || index >= size) FailForIndex(index, size);
  return index + size;
}

/// The shape of all that the indices name. It has no rank if that depends on an open size.
TensorInfo IndexedInfo(const Operation& operation, Indexing indexing, int64_t axis);

/// Equally long runs of the input's elements.
struct IndexedSlices {
  std::vector<size_t> starts;
  size_t length = 1;
};
IndexedSlices FindIndexedSlices(const Operation& operation, Indexing indexing, int64_t axis);

/// Copies the slices of `from` to `to`, one after another, and returns where they end.
std::byte* GatherSlices(const IndexedSlices& slices, size_t elementBytes, const std::byte* from, std::byte* to);

}  // namespace weft
