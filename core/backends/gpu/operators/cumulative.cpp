// Running sums. Each thread of a team adds up a stretch of the line, and then goes over it again, starting from the
// sum of the stretches before its own.
#include "backends/gpu/operator.h"
#include "backends/gpu/operators/lines.h"

namespace weft::gpu {
namespace {

constexpr const char* kScan = R"(
  let share = shareOf(group, thread);
  let stretch = (share.last + $size - 1u) / $size;
  let first = share.member * stretch;
  let last = min(first + stretch, share.last);
  var sum = $vector();
  for (var k = first; k < last; k++) { sum += $read($index(share.line, select(k, share.last - 1u - k, $isReverse))); }
  partial[thread] = sum;
  workgroupBarrier();
  sum = $vector();
  for (var back = share.member; back > 0u; back--) { sum += partial[thread - back * $pitch]; }
  for (var k = first; k < last; k++) {
    let i = $index(share.line, select(k, share.last - 1u - k, $isReverse));
    let before = sum;
    sum += $read(i);
    $write(i, select(sum, before, $isExclusive));
  }
)";

void Plan(Planner& planner, const Operation& operation) {
  const auto& cumulative = operation.As<CumulativeDescriptor>();
  const Sizes sizes = planner.SizesOf(operation.Input());
  const LineSizes lines(sizes, Along(cumulative.axis, sizes.size()), /*rowLanes=*/Lanes::One);
  const Teams teams = Teams::For(lines.count, lines.length, lines.areRows);
  planner.Dispatch(teams.grid, [&](Kernel& kernel) {
    const char* vector = VectorOf(operation.InputType());
    teams.Declare(kernel, vector);
    kernel.Main(kScan, {{"vector", vector},
                        {"size", teams.size},
                        {"pitch", teams.pitch},
                        {"read", kernel.Reader(operation.Input(), lines.lanes)},
                        {"write", kernel.Writer(operation.Output(), lines.lanes)},
                        {"index", lines.AddIndexer(kernel)},
                        {"isReverse", cumulative.reverse},
                        {"isExclusive", cumulative.exclusive}});
  });
}

/// The product of one stretch could overflow where no running product does.
bool Supports(const Operation& operation) {
  return operation.As<CumulativeDescriptor>().operation == CumulativeOperation::Sum &&
         (IsFloat(operation.InputType()) || operation.InputType() == DataType::Int32);
}

}  // namespace

extern const Operator kCumulativeOperator = {
    .supports = Supports, .plan = Plan, .countReads = [](const Operation&, size_t) { return 2.0; }};

}  // namespace weft::gpu
