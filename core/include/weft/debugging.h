// Debug callbacks that look for the first layer to go wrong. The network must be optimized with debugging on.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weft/runtime.h"

namespace weft {

struct Finding {
  DebugEvent event;
  /// The first element at fault, counted in row-major order. None if the fault is in the shape or the type.
  std::optional<size_t> index;
  /// A sentence for people.
  std::string message;
};

/// Finds the first tensor that holds a NaN or an infinity.
class NonFiniteFinder {
 public:
  void operator()(const DebugEvent& event);
  const std::optional<Finding>& GetFinding() const { return finding_; }

 private:
  std::optional<Finding> finding_;
};

/// Two floats agree within absolute + relative * max(|expected|, its tensor's typical size). Other types must be equal.
struct Tolerance {
  double absolute = 1e-4;
  double relative = 1e-3;
};

/// Finds the first tensor that differs from the expected one of the same `tensorName`.
/// Where a name comes several times, as in a loop, they are paired in order.
class DifferenceFinder {
 public:
  explicit DifferenceFinder(std::vector<DebugEvent> expected, Tolerance tolerance = {});

  void operator()(const DebugEvent& event);
  /// Throws if the run had none of the expected tensors.
  const std::optional<Finding>& GetFinding() const;

 private:
  std::multimap<std::string, Tensor> expected_;
  Tolerance tolerance_;
  bool hasCompared_ = false;
  std::optional<Finding> finding_;
};

}  // namespace weft
