#include "codegen/wasm/kernels/fourier.h"

#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "graph/inference.h"
#include "layers/fourier.h"

namespace weft::cpu {
namespace {

using codegen::kLanes;

/// Two buffers of this many complex numbers fit in L1.
constexpr int64_t kNumbersPerBlock = 2048;
/// A signal takes a whole vector's memory, even alone.
constexpr int64_t kMostLength = 1 << 16;

/// The radix of each pass. None if a prime factor is too large to be spelled out.
Ints RadixesOf(int64_t length) {
  Ints radixes;
  if (length < 2 || length > kMostLength) return {};
  for (const int64_t radix : {4, 2, 3, 5, 7}) {
    for (; length % radix == 0; length /= radix) radixes.push_back(radix);
  }
  return length == 1 ? radixes : Ints{};
}

/// The input or the output, as groups of evenly spaced signals.
struct Signals {
  Signals(const Operation& operation, const Shape& shape, Address start)
      : lines(SignalsOf(operation, shape)), parts(shape.back()), address(start) {}

  int64_t CountGroups() const { return lines.inner == 1 ? 1 : lines.outer; }
  int64_t GroupSize() const { return lines.inner == 1 ? lines.outer : lines.inner; }
  int64_t SignalStride() const { return lines.inner == 1 ? lines.length * parts : parts; }
  int64_t ElementStride() const { return lines.inner * parts; }
  Address At(int64_t group, int64_t signal) const {
    return Skip(address, (group * lines.length * ElementStride()) + (signal * SignalStride()));
  }

  Lines lines;
  int64_t parts;
  Address address;
};

/// Takes blocks of signals through two buffers, in the kernel's layout.
class FourierPlan {
 public:
  FourierPlan(const Operation& operation, Schedule& schedule, Address results)
      : schedule_(schedule),
        fourier_(operation.As<FourierDescriptor>()),
        input_(operation, operation.InputShape(), AddressOf(operation.Input())),
        output_(operation, operation.OutputShape(), results),
        length_(FourierLength(operation)),
        width_(RoundUp(std::clamp<int64_t>(kNumbersPerBlock / length_, 1, output_.GroupSize()), kLanes)) {}

  void Plan() {
    const int64_t blocksPerGroup = DivideRoundingUp(output_.GroupSize(), width_);
    const int64_t blocks = output_.CountGroups() * blocksPerGroup;
    const int64_t tracks = std::min(blocks, schedule_.CountThreads());
    const Address buffers = schedule_.Scratch(tracks * 2 * BufferFloats());
    if (schedule_.IsMeasuring()) return;
    ListRoots();
    schedule_.ForEachTrack(blocks, tracks, [&](int64_t track, int64_t firstBlock, int64_t endBlock) {
      const Address buffer = Skip(buffers, track * 2 * BufferFloats());
      for (int64_t block = firstBlock; block < endBlock; ++block) {
        const int64_t first = block % blocksPerGroup * width_;
        const int64_t count = std::min(output_.GroupSize() - first, width_);
        Load(input_.At(block / blocksPerGroup, first), count, buffer);
        Store(Transform(buffer, Skip(buffer, BufferFloats())), count, output_.At(block / blocksPerGroup, first));
      }
    });
  }

 private:
  int64_t BufferFloats() const { return length_ * 2 * width_; }

  void ListRoots() {
    // The zero is for padding.
    std::vector<float> table(static_cast<size_t>(2 * length_) + 1);
    float* next = table.data();
    for (int64_t turn = 0; turn < length_; ++turn) {
      const auto [cosine, sine] = RootOfUnity(fourier_.inverse ? turn : -turn, length_);
      *next++ = static_cast<float>(cosine);
      *next++ = static_cast<float>(sine);
    }
    roots_ = schedule_.Table(std::as_bytes(std::span(table)));
  }

  // A real signal is the real part of the inverse of its first frequencies, with those that have a mirror image
  // counted twice.
  void Load(Address signals, int64_t count, Address buffer) {
    const bool isMirrored = fourier_.inverse && fourier_.oneSided;
    const int64_t taken = std::min(input_.lines.length, isMirrored ? (length_ / 2) + 1 : length_);
    if (taken * input_.parts * count < BufferFloats()) {
      ScheduleCopy(schedule_, Skip(roots_, 2 * length_), buffer, {.sizes = {BufferFloats()}, .strides = {{0}, {1}}},
                   /*isFixed=*/false);
    }
    ScheduleCopy(schedule_, signals, buffer,
                 {.sizes = {taken, input_.parts, count},
                  .strides = {{input_.ElementStride(), 1, input_.SignalStride()}, {2 * width_, width_, 1}}},
                 /*isFixed=*/false);
    if (fourier_.inverse) Scale(buffer, 2 * taken, 1 / static_cast<float>(length_));
    if (isMirrored) Scale(Skip(buffer, 2 * width_), (length_ - 1) / 2 * 2, 2);
  }

  /// Each element has a row of real parts and one of imaginary parts. A zero comes out without a sign.
  void Scale(Address start, int64_t rows, float factor) {
    Sink sink{.address = start, .stride = 0};
    const int32_t value = sink.Read({start, codegen::Access::Full});
    const int32_t scaled = sink.program.Binary(BinaryOperation::Mul, value, sink.program.Constant(factor));
    sink.program.Binary(BinaryOperation::Add, scaled, sink.program.Constant(0));
    ScheduleProgram(schedule_, sink, 1, rows * width_);
  }

  /// Returns the buffer that ends up with the results.
  Address Transform(Address from, Address to) {
    int64_t stride = 1;
    for (const int64_t radix : RadixesOf(length_)) {
      const int64_t length = length_ / stride / radix;
      const codegen::FourierSpec spec{Narrow(radix), fourier_.inverse ? 1 : 0, stride == 1 ? 1 : 0,
                                      length == 1 ? 1 : 0};
      schedule_.Call(schedule_.KernelFor(spec),
                     codegen::FourierArguments{from, to, roots_, Narrow(length), Narrow(stride), Narrow(width_)});
      schedule_.Barrier(BufferFloats() * radix / 8);
      std::swap(from, to);
      stride *= radix;
    }
    // The highest frequency of a real signal is real, and rounding noise would decide the sign of its phase.
    if (input_.parts == 1 && length_ % 2 == 0) Scale(Skip(from, (length_ + 1) * width_), 1, 0);
    return from;
  }

  void Store(Address buffer, int64_t count, Address signals) {
    ScheduleCopy(schedule_, buffer, signals,
                 {.sizes = {count, output_.lines.length, output_.parts},
                  .strides = {{1, 2 * width_, width_}, {output_.SignalStride(), output_.ElementStride(), 1}}},
                 /*isFixed=*/false);
  }

  Schedule& schedule_;
  const FourierDescriptor& fourier_;
  Signals input_;
  Signals output_;
  int64_t length_;
  /// The signals in a block.
  int64_t width_;
  Address roots_ = Address::None;
};

}  // namespace

bool HasFourierKernel(const Layer& layer) {
  const Operation operation(layer);
  return HasFixedFields(layer) && operation.Input().info.hasRank && !RadixesOf(FourierLength(operation)).empty();
}

void PlanFourier(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  FourierPlan(operation, schedule, outlet.OpenPlain()).Plan();
}

}  // namespace weft::cpu
