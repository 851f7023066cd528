#include "codegen/wasm/chunks.h"

namespace weft::codegen {

Vec Chunk::Masked(Function& f, const Vec& values) const {
  return IsFull() ? values : values & f.LaneMask(lanes, width);
}

void ForEachChunk(Function& f, const Int& count, int width, Callback<void(const Chunk&)> body) {
  const int lanes = width * kLanes;
  const std::optional<int32_t> known = count.AsConstant();
  if (known && *known <= lanes) {
    return f.If(*known, [&] { body({0, (*known + kLanes - 1) / kLanes, *known}); });
  }
  f.Scope([&] {
    const IntVariable column = f.Let(0);
    const auto step = [&](int vectors) {
      body({column, vectors, vectors * kLanes});
      column.Advance(vectors * kLanes);
    };
    if (known) {
      const int rest = *known % lanes;
      f.DoWhile([&] { step(width); }, Differs(column, *known - rest));
      return f.If(rest, [&] { body({*known - rest, (rest + kLanes - 1) / kLanes, rest}); });
    }
    const Int end = f.Hold(count);
    f.While(end >= column + lanes, [&] { step(width); });
    if (width > 1) f.While(end >= column + kLanes, [&] { step(1); });
    f.If(column < end, [&] { body({column, 1, f.Hold(end - column)}); });
  });
}

}  // namespace weft::codegen
