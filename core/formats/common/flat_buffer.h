// What the readers of other projects' FlatBuffers share.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/check.h"

namespace weft::common {

class FlatBuffer {
 public:
  /// FlatBuffers reads numbers in place, so bytes that are not aligned are copied.
  explicit FlatBuffer(std::span<const std::byte> file) : bytes(file) {
    if (reinterpret_cast<uintptr_t>(file.data()) % alignof(uint64_t) == 0) return;
    aligned_.assign(file.begin(), file.end());
    bytes = aligned_;
  }

  bool Passes(bool (*verify)(flatbuffers::Verifier&)) const {
    const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), size);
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
