// Normalization across neighbouring channels.
#include "backends/gpu/operator.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

constexpr const char* kFormula = R"((i: u32) -> vec4f {
  let channel = i % $channels;
  var squares = vec4f();
  for (var k = i - min(channel, $before); k <= i + min($channels - 1u - channel, $after); k++) {
    let x = $read(k);
    squares += x * x;
  }
  return m_divide($read(i), m_power($k + $alpha * squares, vec4f($beta)));
})";

std::string Define(Kernel& kernel, const Operation& operation, Lanes lanes) {
  if (lanes == Lanes::Four) return {};
  const auto& normalization = operation.As<NormalizationDescriptor>();
  const int64_t size = std::min<int64_t>(normalization.size, INT32_MAX);
  wgsl::AddMathsFor(kernel, kFormula);
  return kernel.AddFunction(kFormula, {{"channels", kernel.SizesOf(operation.Input()).back()},
                                       {"before", (size - 1) / 2},
                                       {"after", size / 2},
                                       {"read", kernel.Reader(operation.Input(), lanes)},
                                       {"k", static_cast<float>(normalization.k)},
                                       {"alpha", static_cast<float>(normalization.alpha)},
                                       {"beta", static_cast<float>(normalization.beta)}});
}

double CountReads(const Operation& operation, size_t /*slot*/) {
  return static_cast<double>(operation.As<NormalizationDescriptor>().size) + 1;
}

/// Its power is as much work as this many reads.
constexpr double kPowerSteps = 16;

}  // namespace

extern const Operator kLocalNormalizationOperator = {
    .supports = [](const Operation&) { return true; },
    .define = Define,
    .countReads = CountReads,
    .countSteps = [](const Operation& operation) { return CountReads(operation, 0) + kPowerSteps; }};

}  // namespace weft::gpu
