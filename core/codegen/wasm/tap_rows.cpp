#include "codegen/wasm/tap_rows.h"

#include <cstddef>

namespace weft::codegen {

void ForEachTapRow(Function& f, const TapRows& taps, Callback<void(const Int& input, const Int& weights)> body) {
  const auto argument = [&](int32_t offset) { return LoadInt(taps.arguments + offset); };
  const IntVariable input = f.Let(taps.input);
  const IntVariable weights = f.Let(taps.weights);
  f.Repeat(taps.planes == kArgument ? argument(offsetof(TapRowArguments, planes)) : 1, [&] {
    f.Repeat(taps.rows == kArgument ? argument(offsetof(TapRowArguments, rows)) : 1, [&] {
      body(input, weights);
      if (taps.rows != kArgument) return;
      input.Advance(argument(offsetof(TapRowArguments, rowStride)));
      weights.Advance(taps.weightBytes);
    });
    if (taps.planes != kArgument) return;
    input.Advance(argument(offsetof(TapRowArguments, inputGap)));
    weights.Advance(argument(offsetof(TapRowArguments, weightGap)));
  });
}

}  // namespace weft::codegen
