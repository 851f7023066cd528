#include "binding.h"

#include <cstdlib>
#include <new>

#include "values.h"
#include "weft/error.h"

namespace weft::js {
namespace {

const char* NameOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::InvalidArgument:
      return "invalid-argument";
    case ErrorCode::InvalidModel:
      return "invalid-model";
    case ErrorCode::InvalidNetwork:
      return "invalid-network";
    case ErrorCode::InvalidInput:
      return "invalid-input";
    case ErrorCode::InvalidState:
      return "invalid-state";
    case ErrorCode::Unsupported:
      return "unsupported";
    case ErrorCode::LimitExceeded:
      return "limit-exceeded";
    case ErrorCode::OutOfMemory:
      return "out-of-memory";
    case ErrorCode::GpuFailed:
      return "gpu-failed";
    // JavaScript never holds a tensor without memory, so that is a fault of ours.
    case ErrorCode::MemoryValidation:
    case ErrorCode::Internal:
      break;
  }
  return "internal";
}

}  // namespace

val Host() { return val::module_property("host"); }

void Raise(const std::exception& failure) {
  ErrorCode code = ErrorCode::Internal;
  const char* message = failure.what();
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    code = error->Code();
  } else if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr) {
    code = ErrorCode::OutOfMemory;
  } else if (dynamic_cast<const std::length_error*>(&failure) != nullptr) {
    // This is what a vector of over 2 GB throws.
    code = ErrorCode::OutOfMemory;
    message = "out of memory: over 2147483647 more bytes were needed in one piece";
  }
  const auto* unsupported = dynamic_cast<const UnsupportedOperators*>(&failure);
  const val operators = unsupported != nullptr ? FromStrings(unsupported->Names()) : val::undefined();
  Host().call<void>("raise", val::u8string(NameOf(code)), val::u8string(message), operators);
  std::abort();
}

}  // namespace weft::js
