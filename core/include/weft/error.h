#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace weft {

enum class ErrorCode : uint8_t {
  InvalidArgument,   ///< A call was given a value that it can't take.
  InvalidModel,      ///< The bytes are no model, or a damaged one.
  InvalidNetwork,    ///< The layers, their descriptors or their shapes don't fit together.
  InvalidInput,      ///< The tensors given to a run don't fit the network.
  InvalidState,      ///< The call can't be made now.
  Unsupported,       ///< A valid operator, attribute or type that this runtime lacks.
  MemoryValidation,  ///< A tensor was used before it had memory.
  LimitExceeded,
  OutOfMemory,
  GpuFailed,  ///< The device was lost, is full, or refused a shader. All that it held is gone.
  Internal,
};

/// Every failure that the library reports.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode Code() const { return code_; }

 private:
  ErrorCode code_;
};

/// A model file has operators that this runtime lacks, and that the application did not supply.
class UnsupportedOperators : public Error {
 public:
  UnsupportedOperators(const std::string& message, std::vector<std::string> names)
      : Error(ErrorCode::Unsupported, message), names_(std::move(names)) {}

  const std::vector<std::string>& Names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

}  // namespace weft
