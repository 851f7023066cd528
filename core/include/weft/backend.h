#pragma once

#include <string>

namespace weft {

using BackendId = std::string;

/// Something that runs layers. The library makes them, and a Runtime's DeviceSpec lists those that it has.
class Backend {
 public:
  /// What the library's own backends derive from. It is not installed.
  class Implementation;

  virtual ~Backend() = default;

  virtual BackendId GetId() const = 0;

 private:
  Backend() = default;
};

}  // namespace weft
