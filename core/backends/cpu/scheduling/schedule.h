// A workload is a list of kernel calls whose arguments are all worked out at binding. So the geometry stays in plain
// C++, a run only walks the list, and each call is short enough for the engine to swap in optimized code between calls.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/scheduling/kernel_library.h"

namespace weft::cpu {

using codegen::Address;
using codegen::kArgument;
using codegen::kFloatBytes;

/// Sizes and byte offsets fit, since no tensor reaches 2 GB.
constexpr int32_t Narrow(int64_t value) { return static_cast<int32_t>(value); }
/// A size for a kernel's spec.
constexpr int32_t SpecSize(int64_t size, bool isFixed) { return isFixed ? Narrow(size) : kArgument; }
/// The address `count` elements on.
constexpr Address Skip(Address address, int64_t count, size_t elementBytes = kFloatBytes) {
  return Address{static_cast<uint32_t>(address) + (static_cast<uint32_t>(count) * static_cast<uint32_t>(elementBytes))};
}

Address AddressOf(const Tensor& tensor) noexcept;

class Schedule {
 public:
  /// If `threads` is null, every call is made on the calling thread.
  Schedule(KernelLibrary& library, ThreadPool* threads) : library_(&library), threads_(threads) {}

  /// Empties the list. Without scratch memory, what follows only measures how much is needed.
  void Restart(std::byte* scratch);
  /// The same, and frees the list's memory.
  void Clear() { *this = Schedule(*library_, threads_); }
  void Rewind() { nextStretch_ = 0; }
  /// Makes the calls that are left, and returns true; or pauses a long list once the budget is used up.
  bool Continue(int64_t& budget);

  const codegen::Target& GetTarget() const { return library_->GetTarget(); }
  bool IsMeasuring() const { return scratch_ == nullptr; }
  int64_t ScratchBytes() const { return scratchBytes_; }
  /// In an order in which one thread can make them.
  std::span<const KernelCall> Calls() const { return calls_; }
  std::span<const uint32_t> ArgumentWords() const { return arguments_; }

  /// Memory with no defined contents, for the length of one run of the workload.
  Address Scratch(int64_t floats);
  /// A copy that lasts as long as the list.
  Address Table(std::span<const std::byte> bytes);

  template <class Spec>
  const Kernel* KernelFor(const Spec& spec, const codegen::Program& program = {}) {
    return IsMeasuring() ? nullptr : &library_->Find(spec, program);
  }
  /// A task of its own, unless it is made in a track.
  template <class Arguments>
  void Call(const Kernel* kernel, const Arguments& arguments) {
    Call(kernel, &arguments, sizeof arguments);
  }

  /// Later calls wait for the earlier ones, which take about this many cycles in all.
  void Barrier(int64_t cycles);

  int64_t CountThreads() const { return threads_ != nullptr ? threads_->CountThreads() : 1; }
  /// Divides `count` items among at most `tracks` tasks, and then waits for them. Barriers in a track cost nothing.
  void ForEachTrack(int64_t count, int64_t tracks,
                    codegen::Callback<void(int64_t track, int64_t first, int64_t end)> body);

  /// For two or more items in a track whose calls differ only in arguments that change in even steps. It lists the
  /// first two and extrapolates the rest, which is most of the time to bind a new input size.
  void ForEachAlike(int64_t count, codegen::Callback<void(int64_t item)> body);

 private:
  /// Tasks up to the next barrier.
  struct Stretch {
    size_t endTask;
    bool isShared;
    /// For each thread.
    int64_t cycles;
  };

  /// Makes `parts` tasks of each one from `firstTask` on: first all their first parts, then the second ones, and so on.
  void DivideTasks(size_t firstTask, int64_t parts);

  void Call(const Kernel* kernel, const void* arguments, size_t bytes);

  KernelLibrary* library_;
  ThreadPool* threads_;
  std::byte* scratch_ = nullptr;
  int64_t scratchBytes_ = 0;
  std::vector<KernelCall> calls_;
  std::vector<uint32_t> taskStarts_;
  std::vector<Stretch> stretches_;
  size_t nextStretch_ = 0;
  bool isInTrack_ = false;
  int64_t cyclesSinceBarrier_ = 0;
  /// Every member of an argument struct has 32 bits.
  std::vector<uint32_t> arguments_;
  std::vector<Tensor> tables_;
};

}  // namespace weft::cpu
