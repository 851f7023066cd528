#include "codegen/wasm/row_tiles.h"

#include <algorithm>
#include <climits>

namespace weft::codegen {
namespace {

/// The sizes of the tiles that finish a middle whose length is open. Each call may use each of them.
int32_t TilesForAnyLength(int tilePixels) {
  return (1 << tilePixels) | (tilePixels > 4 ? 1 << 4 : 0) | (1 << 2) | (1 << 1);
}

int32_t TilesForLength(int64_t length, int tilePixels) {
  const int64_t rest = length % tilePixels;
  return (length >= tilePixels ? 1 << tilePixels : 0) | (rest > 0 ? 1 << rest : 0);
}

/// Spells out tiles of nearly equal size for the outputs from `first` on, in a row that has `middle` more before them.
void EdgeTiles(Function& f, const RowSpec& row, int first, int count, const Int& middle,
               Callback<void(const Tile&)> body) {
  for (auto tiles = static_cast<int>(DivideRoundingUp(count, row.tilePixels)); tiles > 0; --tiles) {
    const auto pixels = static_cast<int>(DivideRoundingUp(count, tiles));
    const int start = (first * row.stride) - row.before;
    const int firstInput = std::max(start, 0);
    f.Scope([&] {
      body({&row, pixels, middle + first, (middle * row.stride) + firstInput, start - firstInput,
            row.inputs - firstInput});
    });
    first += pixels;
    count -= pixels;
  }
}

}  // namespace

RowPlan PlanRow(const WindowAxis& axis, int tilePixels, bool isFixed) {
  const int64_t lastStart = axis.input - axis.Span() + axis.before;
  const int64_t clippedLeft = std::clamp<int64_t>(DivideRoundingUp(axis.before, axis.stride), 0, axis.output);
  const int64_t clippedRight =
      axis.output - std::clamp<int64_t>(DivideRoundingUp(lastStart + 1, axis.stride), 0, axis.output);
  int64_t head = RoundUp(clippedLeft, tilePixels);
  int64_t tail = isFixed ? clippedRight : RoundUp(clippedRight, tilePixels);
  if (head + tail > 0 && head + tail >= axis.output) {
    head = axis.output;
    tail = 0;
  } else if (isFixed && head + tail > 0) {
    // The edges take what whole tiles leave over, and share it so that neither is a tile too small to be efficient.
    tail += (axis.output - head - tail) % tilePixels;
    const int64_t shared = tail == 0 ? 0 : std::clamp<int64_t>((head - tail) / 2, 0, head - clippedLeft);
    head -= shared;
    tail += shared;
  }
  const int64_t middle = axis.output - head - tail;
  const auto narrow = [](int64_t value) { return static_cast<int32_t>(value); };
  const int32_t middleTiles = isFixed ? TilesForLength(middle, tilePixels) : TilesForAnyLength(tilePixels);
  return {.spec = {.kernel = narrow(axis.kernel),
                   .stride = narrow(axis.stride),
                   .dilation = narrow(axis.dilation),
                   .before = narrow(axis.before),
                   .head = narrow(head),
                   .tail = narrow(tail),
                   .inputs = head + tail > 0 ? narrow(axis.input - (middle * axis.stride)) : 0,
                   .tilePixels = tilePixels,
                   .middleTiles = middleTiles},
          .middlePixels = narrow(middle)};
}

std::optional<int> Tile::InputOffset(int pixel, int tap) const {
  const int offset = start + (pixel * row->stride) + (tap * row->dilation);
  return offset >= 0 && offset < end ? std::optional(offset) : std::nullopt;
}

void ForEachTile(Function& f, const RowSpec& row, const Int& middlePixels, Callback<void(const Tile&)> body) {
  EdgeTiles(f, row, 0, row.head, 0, body);
  f.If(row.middleTiles, [&] {
    const IntVariable output = f.Let(row.head);
    for (int pixels = row.tilePixels; pixels > 0; --pixels) {
      if ((row.middleTiles & (1 << pixels)) == 0) continue;
      f.While(middlePixels + (row.head - pixels) >= output, [&] {
        body({&row, pixels, output, (output * row.stride) - row.before, 0, INT_MAX});
        output.Advance(pixels);
      });
    }
  });
  EdgeTiles(f, row, row.head, row.tail, middlePixels, body);
}

}  // namespace weft::codegen
