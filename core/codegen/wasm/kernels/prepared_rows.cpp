#include "codegen/wasm/kernels/prepared_rows.h"

#include <algorithm>
#include <cstddef>

#include "codegen/wasm/chunks.h"
#include "codegen/wasm/conversions.h"
#include "codegen/wasm/vector_math.h"

namespace weft::codegen {
namespace {

/// Between these, neither a unit nor its product with a sum of digits leaves the range of floats.
constexpr float kTiny = 0x1p-60F;
constexpr float kHuge = 0x1p60F;

/// Narrows int32 to digits, and stores them in the order of the planes.
void StoreDigits(Function& f, const DigitsSpec& spec, const Int& address, const Vec& digits) {
  Vec packed = NarrowPairs(f, digits, SimdOp::NarrowTo16Signed);
  if (spec.digitBits == 8) packed = NarrowPairs(f, packed, SimdOp::NarrowTo8Signed);
  const int digitBytes = spec.digitBits / 8;
  const int stepBytes = spec.Planes() * kFloatBytes;
  for (int vector = 0; vector < packed.Width(); ++vector) {
    std::array<int, kVectorBytes> order{};
    int byte = vector % 2 * kVectorBytes;
    for (int& source : order) {
      const int plane = byte % stepBytes / kFloatBytes;
      const int place = byte % kFloatBytes / digitBytes;
      source = byte - (byte % stepBytes) + (((place * spec.Planes()) + plane) * digitBytes) + (byte % digitBytes);
      ++byte;
    }
    const Vec first = packed.Part(vector & ~1);
    f.Store(address + (vector * kVectorBytes), ShuffleBytes(first, packed.Part(vector | 1), order));
  }
}

void WriteGroup(Function& f, const DigitsSpec& spec, const Int& floats, const Int& group) {
  const Vec x = Load(floats, spec.groupSize / kLanes);
  const Vec largest = f.Let(AtLeast(JoinLanes(f, Abs(x), SimdOp::PseudoMax), f.Constant(kTiny)));
  const Vec huge = f.Constant(kHuge);
  Vec uneven = IsNaN(x) | IsLess(huge, largest);
  Vec unit;
  if (spec.Rounds()) {
    // Each digit is signed.
    const int digit = (1 << (spec.digitBits - 1)) - 1;
    const int most = spec.count == 1 ? digit : (digit << spec.digitBits) + digit;
    unit = f.Let(largest / f.Constant(static_cast<float>(most)));
  } else {
    // As a power of two, it leaves whole numbers whole.
    unit = f.Let((largest & f.Bits(kExponentBits)) * f.Constant(0x1p-21F));
    uneven = uneven | Without(IsLess(Abs(x), f.Let(largest * f.Constant(0x1p-12F))), IsEqual(x, f.Constant(0)));
  }
  f.Store(group + offsetof(DigitGroup, unit), unit, 1);
  f.Store(group + offsetof(DigitGroup, isUneven), Splat(AnyOf(uneven)), 1);

  const VecVariable rest = f.Let(ToIntegers(f, x * f.Let(f.Constant(1) / unit)));
  const Vec factor = Splat(spec.sumFactor);
  for (int place = 0; place < spec.count; ++place) {
    f.Scope([&] {
      const int above = 32 - spec.digitBits;
      const Vec digits = f.Let(ShiftRight(ShiftLeft(rest, above), above));
      if (place + 1 < spec.count) rest.Set(ShiftRight(SubtractIntegers(rest, digits), spec.digitBits));
      f.Store(group + (place * kFloatBytes), MultiplyIntegers(JoinLanes(f, digits, SimdOp::IntegerAdd), factor), 1);
      StoreDigits(f, spec, group + offsetof(DigitGroup, digits) + (place * spec.BytesPerDigit()), digits);
    });
  }
}

}  // namespace

void Emit(Function& f, const DigitsSpec& spec, const Program& /*program*/) {
  const IntVariable floats = f.Let(Function::Argument(&PreparingArguments::floats));
  const IntVariable group = f.Let(Function::Argument(&PreparingArguments::prepared));
  f.Repeat(Function::Argument(&PreparingArguments::count), [&] {
    WriteGroup(f, spec, floats, group);
    floats.Advance(spec.groupSize * kFloatBytes);
    group.Advance(sizeof(DigitGroup));
  });
}

void Emit(Function& f, const ScalingSpec& spec, const Program& /*program*/) {
  const IntVariable floats = f.Let(Function::Argument(&PreparingArguments::floats));
  const IntVariable row = f.Let(Function::Argument(&PreparingArguments::prepared));
  f.Repeat(Function::Argument(&PreparingArguments::count), [&] {
    const Vec roomy = f.Constant(0x1p15F);
    const VecVariable largest = f.Let(roomy, 2);
    ForEachChunk(f, spec.depth, 2, [&](const Chunk& chunk) {
      const VecVariable own = largest.Slice(0, chunk.width);
      own.Set(AtLeast(own, Abs(Load(floats + chunk.ByteOffset(), chunk.width))));
    });
    const Vec power = AtMost(JoinLanes(f, largest, SimdOp::PseudoMax), f.Constant(0x1p127F)) & f.Bits(kExponentBits);
    const Vec left = f.Let(power / roomy);
    const Vec factor = f.Let(f.Constant(kSpreadHalfFactor) / left);
    f.Store(row, left);
    ForEachChunk(f, spec.depth, 2, [&](const Chunk& chunk) {
      const VecVariable x = f.Let(Load(floats + chunk.ByteOffset(), chunk.width) * factor);
      f.Store(row + ScalingSpec::kFloatsOffset + chunk.ByteOffset(), x);
      for (int odd = 0; odd < 2 && chunk.width == 2; ++odd) {
        f.Store(row + spec.PartedOffset() + chunk.ByteOffset() + (odd * kVectorBytes),
                Shuffle(x.Slice(0), x.Slice(1), {odd, odd + 2, odd + 4, odd + 6}));
      }
    });
    floats.Advance(spec.depth * kFloatBytes);
    row.Advance(spec.RowBytes());
  });
}

}  // namespace weft::codegen
