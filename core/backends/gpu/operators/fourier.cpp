// The Fourier transform, as a dispatch for each factor of its length. Factors are large, since a dispatch costs more
// than the sums that smaller ones would save: 400 points take two, and 32,768 three.
#include "layers/fourier.h"

#include <bit>

#include "backends/gpu/operator.h"
#include "codegen/wgsl/maths.h"

namespace weft::gpu {
namespace {

constexpr int64_t kLargestWantedFactor = 32;
constexpr int64_t kLargestPrime = 2048;
constexpr int64_t kLongest = 1 << 20;

constexpr const char* kSample = R"((block: u32, position: u32, column: u32) -> vec2f {
  let source = select(position, min(position, $length - position), $isMirrored);
  if (source >= $stored) { return vec2f(); }
  let i = ((block * $stored + source) * $inner + column) * $parts;
  var number = vec4f($read(i).x, 0, 0, 0);
  if ($parts == 2u) { number.y = $read(i + 1u).x * select(-1f, 1f, source == position); }
  return m_nanIf(number, vec4(!all(m_isFinite(number)))).xy;
})";

/// Before a pass, a signal is `factor * left` interleaved transforms of `done` points, and after it `left` of
/// `factor * done`. A zero loses its sign, which would turn its phase.
constexpr const char* kPass = R"(
  let position = item / $inner % $stored;
  let frequency = position / $left;
  let first = frequency % $done * $factor * $left + position % $left;
  var sum = vec4f();
  for (var j = 0u; j < $factor; j++) {
    let turn = 2u * (j * frequency % ($factor * $done)) * $left;
    let root = bitcast<vec2f>(vec2u($roots(turn), $roots(turn + 1u)));
    let x = $sample(item / $inner / $stored, first + j * $left, item % $inner);
    sum += root.x * x.xyxy + root.y * vec2f(-x.y, x.x).xyxy;
  }
  sum = m_divide(sum, vec4f($divisor));
  sum = bitcast<vec4f>(select(m_bits(sum), vec4u(), m_size(sum) == vec4u()));
  for (var part = 0u; part < $parts; part++) { $write(item * $parts + part, vec4f(sum[part])); }
)";

int64_t NextFactorOf(int64_t number) {
  for (int64_t factor = kLargestWantedFactor; factor > 1; --factor) {
    if (number % factor == 0) return factor;
  }
  int64_t prime = std::min(number, kLargestWantedFactor);
  while (number % prime != 0) ++prime;
  return prime;
}

void Plan(Planner& planner, const Operation& operation) {
  const auto& fourier = operation.As<FourierDescriptor>();
  const int64_t length = FourierLength(operation);
  const Sizes input = planner.SizesOf(operation.Input());
  const Sizes output = planner.SizesOf(operation.Output());
  const size_t axis = ResolveAxis(fourier.axis, input.size());
  const Size inner = Volume(input, axis + 1, input.size() - 1);
  const Size signals = Volume(input, 0, axis) * inner;
  std::vector<uint32_t> roots;
  for (int64_t turn = 0; turn < length; ++turn) {
    const auto [cosine, sine] = RootOfUnity(fourier.inverse ? turn : -turn, length);
    for (const double part : {cosine, sine}) roots.push_back(std::bit_cast<uint32_t>(static_cast<float>(part)));
  }

  const Tensor* from = &operation.Input();
  int64_t done = 1;
  do {
    const int64_t factor = NextFactorOf(length / done);
    const bool isFirst = done == 1;
    const bool isLast = done * factor == length;
    const Tensor* to = isLast ? &operation.Output() : &planner.Scratch(signals * length * 2);
    const Size stored = isLast ? output[axis] : length;
    planner.Dispatch(Grid::Each(signals * stored), [&](Kernel& kernel) {
      wgsl::AddMathsFor(kernel, kSample);
      wgsl::AddMathsFor(kernel, kPass);
      const std::string sample =
          kernel.AddFunction(kSample, {{"length", length},
                                       {"isMirrored", isFirst && fourier.inverse && fourier.oneSided},
                                       {"stored", isFirst ? input[axis] : length},
                                       {"inner", inner},
                                       {"parts", isFirst ? input.back() : 2},
                                       {"read", kernel.Reader(*from, Lanes::One)}});
      kernel.Main(kPass, {{"sample", sample},
                          {"inner", inner},
                          {"stored", stored},
                          {"done", done},
                          {"factor", factor},
                          {"left", length / done / factor},
                          {"roots", kernel.TableReader(roots)},
                          {"divisor", static_cast<float>(isLast && fourier.inverse ? length : 1)},
                          {"parts", isLast ? output.back() : 2},
                          {"write", kernel.Writer(*to, Lanes::One)}});
    });
    from = to;
    done *= factor;
  } while (done < length);
}

bool Supports(const Operation& operation) {
  if (operation.As<FourierDescriptor>().axis == kUnknown) return false;
  int64_t rest = FourierLength(operation);
  if (rest == kOpen || rest > kLongest) return false;
  while (rest > 1 && NextFactorOf(rest) <= kLargestPrime) rest /= NextFactorOf(rest);
  return rest == 1;
}

}  // namespace

extern const Operator kFourierOperator = {
    .supports = Supports,
    .plan = Plan,
    .countReads = [](const Operation& operation,
                     size_t) { return static_cast<double>(NextFactorOf(FourierLength(operation))); },
    .extraBindings = 2};

}  // namespace weft::gpu
