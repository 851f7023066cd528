#pragma once

#include <functional>

#include "backends/gpu/kernel.h"

namespace weft::gpu {

/// Takes the dispatches of one partition, each time that it is bound.
class Planner {
 public:
  virtual ~Planner() = default;

  virtual const Features& GetFeatures() const = 0;
  virtual Sizes SizesOf(const Tensor& tensor) const = 0;
  /// Whether one kernel can bind all of the partition's buffers. Only a Concat is ever placed without that.
  virtual bool FitsOneKernel() const = 0;
  /// Roughly how many loads it takes to get an element: 1 from a buffer, and more from a formula.
  virtual int64_t CountLoads(const Tensor& tensor) const = 0;
  virtual bool AllowsShortcut(const Operation& operation) const = 0;
  /// What a size was at the first binding, on which a shader may depend. Ask in the same order each time.
  virtual int64_t AtFirst(Size size) = 0;
  /// For passing results from one dispatch to the next. It has no defined contents.
  virtual const Tensor& Scratch(Size count, DataType type = DataType::Float32) = 0;

  /// `emit` may be called twice, and must do the same each time. Where open sizes choose among kernels, list them all,
  /// and give the others an open count of 0 groups: they are then compiled at the first binding, and not when needed.
  virtual void Dispatch(const Grid& grid, const std::function<void(Kernel&)>& emit) = 0;
};

/// Dispatches a kernel that stores each element of a formula.
void PlanElements(Planner& planner, const Tensor& result);

}  // namespace weft::gpu
