// What the readers of FlatBuffers share.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/check.h"
#include "weft/tensor.h"

namespace weft::common {

template <class T>
using Tables = flatbuffers::Vector<flatbuffers::Offset<T>>;

/// The length of a list or a string, or 0 if the file leaves it out.
template <class List>
uint32_t CountOf(const List* list) {
  return list != nullptr ? list->size() : 0;
}

inline Ints ToInts(const flatbuffers::Vector<int32_t>* list) {
  return list != nullptr ? Ints(list->data(), list->data() + list->size()) : Ints();
}

inline flatbuffers::Verifier::Options VerifierOptionsFor(size_t bytes) {
  flatbuffers::Verifier::Options options;
  // More than would fit can only be references to the same ones, over and over.
  options.max_tables = static_cast<uint32_t>(bytes / sizeof(flatbuffers::soffset_t));
  return options;
}

inline flatbuffers::Verifier VerifierFor(std::span<const std::byte> bytes) {
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size, VerifierOptionsFor(size));
}

class FlatBuffer {
 public:
  /// FlatBuffers reads numbers in place, so bytes that are not aligned are copied.
  explicit FlatBuffer(std::span<const std::byte> file) : bytes(file) {
    if (reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) == 0) return;
    aligned_.assign(file.begin(), file.end());
    bytes = aligned_;
  }

  bool Passes(bool (*verify)(flatbuffers::Verifier&)) const {
    flatbuffers::Verifier verifier = VerifierFor(bytes);
    return verify(verifier);
  }

  std::span<const std::byte> bytes;

 private:
  std::vector<std::byte> aligned_;
};

/// Throws the error again. A network that a file describes can be invalid only because the file is.
[[noreturn]] inline void BlameFile(const char* format, const Error& error) {
  using enum ErrorCode;
  if (error.Code() == InvalidNetwork || error.Code() == InvalidArgument || error.Code() == InvalidInput) {
    Fail(InvalidModel, "the ", format, " model is not valid: ", error.what());
  }
  Fail(error.Code(), error.what());
}

}  // namespace weft::common
