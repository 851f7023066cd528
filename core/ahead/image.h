#pragma once

#include <map>
#include <span>

#include "codegen/wasm/constant_pool.h"

namespace weft::ahead {

using codegen::Address;
using codegen::Code;

template <class T>
Code AsCode(std::span<T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

constexpr int32_t AsNumber(Address address) { return static_cast<int32_t>(address); }

/// The memory of a compiled model, as it is laid out. It is zeros but for what is written here.
class Image {
 public:
  /// The first words are for the script.
  static constexpr int64_t kFirstSmall = 1 << 12;

  Address Reserve(int64_t bytes);
  void Write(Address address, std::string_view bytes);
  /// For bytes that never change, and so can be shared.
  Address Add(const Code& bytes);

  /// Throws if more has been reserved than a module can address.
  void CheckSize() const;
  int64_t Size() const { return end_; }
  /// By address. None overlap.
  const std::map<Address, Code>& Segments() const { return segments_; }

 private:
  /// A window that starts in the padding has an address before its tensor, which must not be negative.
  static constexpr int64_t kFirstLarge = 1 << 20;

  int64_t endOfSmall_ = kFirstSmall;
  int64_t end_ = kFirstLarge;
  std::map<Address, Code> segments_;
  std::map<Code, Address> added_;
};

}  // namespace weft::ahead
