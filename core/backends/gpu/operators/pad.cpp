#include "layers/pad.h"

#include <bit>

#include "backends/gpu/operator.h"
#include "base/numbers.h"

namespace weft::gpu {
namespace {

enum Slot : uint8_t { BeforeSlot = 1, AfterSlot, AxesSlot, ValueSlot };

/// What becomes of a `position` outside the `size` cells that are kept. It is an i32.
const char* MappingOf(PadMode mode) {
  switch (mode) {
    case PadMode::Constant:
      return "isInside &= (position >= 0) & (position < size);";
    case PadMode::Edge:
      return "position = clamp(position, 0, size - 1);";
    case PadMode::Wrap:
      return "position = wrap(position, size);";
    case PadMode::Reflect:
      return "position = wrap(position, max(2 * size - 2, 1)); position = min(position, 2 * size - 2 - position);";
    case PadMode::Symmetric:
      break;
  }
  return "position = wrap(position, 2 * size); position = min(position, 2 * size - 1 - position);";
}

// Some drivers get the remainder of a negative number wrong.
constexpr const char* kWrap = R"(
fn wrap(position: i32, period: i32) -> i32 {
  let rest = i32(u32(max(position, -1 - position)) % u32(period));
  return select(rest, period - 1 - rest, position < 0);
}
)";

constexpr const char* kPadAxis = R"({
    var position = i32(i / $inner % $padded - $before);
    let size = i32($kept);
    $mapping
    index += (u32(position) + $cropped) * $stride;
  })";

constexpr const char* kPad = R"((i: u32) -> $vector {
  var index = 0u;
  var isInside = true;
  $axes
  let filler = $filler;
  var value = bitcast<$vector>(vec4u(filler));
  if (isInside) { value = $read(index); }
  return value;
})";

bool CanPad(const Operation& operation) { return SizeOf(operation.InputType()) <= 4; }

/// The bits of the value to pad with, as kernels hold it.
Size FillerOf(const Operation& operation) {
  const DataType type = operation.InputType();
  const Tensor value = MakeTensor({.type = type}, Reals{operation.As<PadDescriptor>().value});
  const int64_t bits =
      IsFloat(type) ? std::bit_cast<uint32_t>(static_cast<float>(Read<double>(value)[0])) : Read<int64_t>(value)[0];
  return Size::FixedIf(!operation.Has(ValueSlot), bits);
}

std::string DefinePad(Kernel& kernel, const Operation& operation, Lanes lanes) {
  const auto& pad = operation.As<PadDescriptor>();
  const Sizes input = kernel.SizesOf(operation.Input());
  const Sizes output = kernel.SizesOf(operation.Output());
  const std::vector<PadAmount> amounts = ResolvePadAmounts(pad, input.size());
  const bool isFixed = !operation.Has(BeforeSlot) && !operation.Has(AfterSlot) && !operation.Has(AxesSlot);
  std::string axes;
  // Elements move four at a time if all steps and shifts within the innermost padded axis are in fours.
  bool keepsFours = true;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const auto [before, after] = amounts[axis];
    const Size added = Size::FixedIf(isFixed, std::max<int64_t>(before, 0));
    const Size cropped = Size::FixedIf(isFixed, std::max<int64_t>(-before, 0));
    const Size kept = input[axis] - cropped + Size::FixedIf(isFixed, std::min<int64_t>(after, 0));
    const Size inner = Volume(output, axis + 1);
    const Size stride = Volume(input, axis + 1);
    const bool isPlain = isFixed && before == 0 && after == 0;
    const auto inFours = [&](Size size) { return (size * inner).IsMultipleOf(4) && (size * stride).IsMultipleOf(4); };
    if (!isPlain && !inFours(1)) {
      keepsFours &= pad.mode == PadMode::Constant && inFours(added) && inFours(cropped) && inFours(kept) &&
                    inFours(input[axis]) && inFours(output[axis]);
    }
    axes += kernel.Fill(kPadAxis, {{"inner", inner},
                                   {"padded", output[axis]},
                                   {"before", added},
                                   {"kept", kept},
                                   {"mapping", isPlain ? "" : MappingOf(pad.mode)},
                                   {"cropped", cropped},
                                   {"stride", stride}});
  }
  if (lanes == Lanes::Four && !keepsFours) return {};
  if (pad.mode != PadMode::Constant) kernel.AddOnce(kWrap);
  return kernel.AddFunction(kPad, {{"vector", VectorOf(operation.InputType())},
                                   {"axes", axes},
                                   {"read", kernel.Reader(operation.Input(), lanes)},
                                   {"filler", FillerOf(operation)}});
}

}  // namespace

extern const Operator kPadOperator = {
    .supports = CanPad, .acceptsUnknownRank = true, .define = DefinePad, .takesChain = false};

}  // namespace weft::gpu
