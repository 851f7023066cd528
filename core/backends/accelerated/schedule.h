// A workload is a list of kernel calls whose arguments are all worked out at binding. So the geometry stays in plain
// C++, a run only walks the list, and each call is short enough for the engine to swap in optimized code between calls.
#pragma once

#include <span>
#include <vector>

#include "backends/accelerated/kernel_library.h"

namespace weft::accelerated {

using codegen::Address;
using codegen::kArgument;
using codegen::kFloatBytes;

/// Sizes and byte offsets fit, since no tensor reaches 2 GB.
constexpr int32_t Narrow(int64_t value) { return static_cast<int32_t>(value); }
/// A size for a kernel's spec.
constexpr int32_t SpecSize(int64_t size, bool isFixed) { return isFixed ? Narrow(size) : kArgument; }
/// The address `count` floats on.
constexpr Address Skip(Address address, int64_t count) { return address + static_cast<Address>(count * kFloatBytes); }

inline Address AddressOf(const Tensor& tensor) { return codegen::AddressOf(tensor.Data()); }

class Schedule {
 public:
  explicit Schedule(KernelLibrary& library) : library_(&library) {}

  /// Empties the list. Without scratch memory, what follows only measures how much is needed.
  void Restart(std::byte* scratch);
  void Run() const;

  const codegen::Target& GetTarget() const { return library_->GetTarget(); }
  bool IsMeasuring() const { return scratch_ == nullptr; }
  int64_t ScratchBytes() const { return scratchBytes_; }

  /// Memory with no defined contents, for the length of one run of the workload.
  Address Scratch(int64_t floats);
  /// A copy that lasts as long as the list.
  Address Table(std::span<const std::byte> bytes);

  template <class Spec>
  const Kernel* KernelFor(const Spec& spec, const codegen::Program& program = {}) {
    return IsMeasuring() ? nullptr : &library_->Find(spec, program);
  }
  template <class Arguments>
  void Call(const Kernel* kernel, const Arguments& arguments) {
    Call(kernel, &arguments, sizeof arguments);
  }

 private:
  struct Entry {
    const Kernel* kernel;
    size_t offset;
  };

  void Call(const Kernel* kernel, const void* arguments, size_t bytes);

  KernelLibrary* library_;
  std::byte* scratch_ = nullptr;
  int64_t scratchBytes_ = 0;
  std::vector<Entry> calls_;
  std::string arguments_;
  std::vector<Tensor> tables_;
};

}  // namespace weft::accelerated
