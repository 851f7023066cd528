#pragma once

#include "ahead/image.h"
#include "backends/cpu/scheduling/schedule.h"

namespace weft::ahead {

/// The kernel calls of a compiled model. Each is its kernel's slot, its own length in bytes, and its arguments.
class CallList {
 public:
  /// The schedule's kernels must be compiled. `afterEach` is called once each call is added.
  void Add(const cpu::Schedule& schedule, codegen::Body afterEach);
  int32_t CountBytes() const { return cpu::Narrow(std::ssize(words_) * codegen::kFloatBytes); }

  /// Most calls differ from an earlier one in a few addresses, by even steps, so this takes a byte or two for each.
  Code Compress() const;
  /// Writes the list out from what Compress gave, to memory that holds zeros.
  void EmitExpanding(codegen::Function& f, Address compressed, Address list) const;
  /// Makes the calls between the two addresses that are its arguments.
  static void EmitRunning(codegen::Function& f);

 private:
  std::vector<uint32_t> words_;
  std::vector<size_t> starts_;
};

}  // namespace weft::ahead
