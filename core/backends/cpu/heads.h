// The layers that start a partition, other than element-wise ones. Each turns its operation into kernel calls.
#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/chain_sinks.h"
#include "backends/cpu/scheduling/guard.h"
#include "backends/cpu/weights/packing.h"

namespace weft::cpu {

/// Tells a head where to write. The chain runs inside the head's kernel if it can, and otherwise afterwards.
class Outlet {
 public:
  Outlet(Schedule& schedule, const Chain& chain, const Tensor& head, const Tensor& result);

  /// Where to write rows of `columns` results, and the program to run on them first.
  Sink Open(int64_t columns, bool areColumnsFixed);
  /// Where to write if the head's kernel can't run a program. Close then schedules the chain.
  Address OpenPlain();
  /// Schedules the chain, if it is still to run.
  void Close();

 private:
  Schedule* schedule_;
  const Chain* chain_;
  const Tensor* head_;
  const Tensor* result_;
  std::optional<Address> unfused_;
};

class Head {
 public:
  virtual ~Head() = default;

  /// Called twice for each binding: to measure scratch memory, and to list the calls. The output is not empty.
  virtual void Plan(Schedule& schedule, Outlet& outlet) const = 0;
  /// What to check before each run on the present shapes.
  virtual Guard GetGuard() const { return {}; }

  std::vector<const Tensor*> copiedConstants;
  /// Its packed weights, which may be swapped for equal ones before it is planned.
  std::vector<Tensor*> packedWeights;
  std::optional<PendingPack> pendingPack;
};

/// Heads that pack their weights once.
std::unique_ptr<Head> CreateBlockProduct(const Operation& operation);
std::unique_ptr<Head> CreateConvolution(const Operation& operation);
std::unique_ptr<Head> CreateMatrixProduct(const Operation& operation);
std::unique_ptr<Head> CreateRecurrent(const Operation& operation);
std::unique_ptr<Head> CreateTreeEnsemble(const Operation& operation);

/// For indices of int32 or int64, which they check before each run.
std::unique_ptr<Head> CreateGather(const Operation& operation);
std::unique_ptr<Head> CreateRoiAlign(const Operation& operation);

/// Heads that keep nothing between bindings.
void PlanAttention(const Operation& operation, Schedule& schedule, Outlet& outlet);

void PlanFourier(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanGridSample(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanLayerNormalization(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanMoves(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanNormalization(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanPooling(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanReduce(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanResize(const Operation& operation, Schedule& schedule, Outlet& outlet);
void PlanSoftmax(const Operation& operation, Schedule& schedule, Outlet& outlet);

/// TopK with k = 1, which is how the readers write ArgMax and ArgMin.
void PlanTopOne(const Operation& operation, Schedule& schedule, Outlet& outlet);

/// Whether the model fixes a Fourier layer's length, at one with only small prime factors.
bool HasFourierKernel(const Layer& layer);

/// Whether the model fixes an input's sizes on the axes from `first` up to but not including `last`.
bool IsFixed(const Operation& operation, size_t input, size_t first = 0, size_t last = SIZE_MAX);

}  // namespace weft::cpu
