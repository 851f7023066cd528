#include "base/move.h"

#include <cstring>

namespace weft {
namespace {

template <class Element>
void CopyStrided(std::byte* to, ptrdiff_t toStep, const std::byte* from, ptrdiff_t fromStep, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    reinterpret_cast<Element*>(to)[i * toStep] = reinterpret_cast<const Element*>(from)[i * fromStep];
  }
}

void CopyRow(std::byte* to, ptrdiff_t toStep, const std::byte* from, ptrdiff_t fromStep, ptrdiff_t count, size_t size) {
  if (toStep == 1 && fromStep == 1) return CopyBytes(to, from, static_cast<size_t>(count) * size);
  if (size == 1) return CopyStrided<uint8_t>(to, toStep, from, fromStep, count);
  if (size == 2) return CopyStrided<uint16_t>(to, toStep, from, fromStep, count);
  if (size == 4) return CopyStrided<uint32_t>(to, toStep, from, fromStep, count);
  CopyStrided<uint64_t>(to, toStep, from, fromStep, count);
}

}  // namespace

Move::Side Whole(const Tensor& tensor) { return {.tensor = &tensor, .strides = StridesOf(tensor.LaidOutShape())}; }

Move Move::Simplified() const {
  LoopNest loops{.sizes = sizes, .strides = {from.strides, to.strides}};
  loops.Simplify();
  return {.sizes = std::move(loops.sizes),
          .from = {from.tensor, from.offset, std::move(loops.strides[0])},
          .to = {to.tensor, to.offset, std::move(loops.strides[1])},
          .ownedSource = ownedSource};
}

bool Move::IsIdle() const {
  const bool isSamePlace = to.tensor->GetDevice() != nullptr ? from.tensor->GetBuffer() == to.tensor->GetBuffer()
                                                             : from.tensor->Data() == to.tensor->Data();
  return Volume(sizes) == 0 || (isSamePlace && from.offset == to.offset && from.strides == to.strides);
}

void Move::Execute() const {
  if (IsIdle()) return;
  Move move = Simplified();
  const size_t size = SizeOf(to.tensor->info.type);
  const auto address = [&](const Side& side, const Ints& row) {
    return side.tensor->Data() + (static_cast<size_t>(side.offset + Dot(row, side.strides)) * size);
  };
  const auto count = static_cast<ptrdiff_t>(move.sizes.back());
  move.sizes.pop_back();
  for (Indexer row(move.sizes); row; ++row) {
    CopyRow(address(move.to, *row), static_cast<ptrdiff_t>(move.to.strides.back()), address(move.from, *row),
            static_cast<ptrdiff_t>(move.from.strides.back()), count, size);
  }
}

}  // namespace weft
