// One of Stockham's passes of a Fourier transform, on several signals at once, one in each lane. An element is the
// real parts of all the signals, and then their imaginary parts.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct FourierSpec {
  /// Each transform becomes this many shorter ones.
  int32_t radix;
  int32_t isInverse;
  /// The first pass makes a number that is not finite a NaN in both parts, so that it reaches every result.
  int32_t isFirstPass;
  /// The last pass's roots are all 1.
  int32_t isLastPass;
};

struct FourierArguments {
  Address from;
  Address to;
  /// The real and imaginary part of each root of unity, for the whole length.
  Address roots;
  /// After the pass, each transform has this length.
  int32_t length;
  /// How many transforms are interleaved before it.
  int32_t stride;
  /// A multiple of 4.
  int32_t signals;
};

void Emit(Function& f, const FourierSpec& spec, const Program& program);

}  // namespace weft::codegen
