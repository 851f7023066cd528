// To compile a model ahead, CpuAcc loads and binds it as usual while a recorder looks on. So a workload may do nothing
// in a run but check its guard and make its calls, and packed data may hold no address.
#pragma once

#include "backends/cpu/scheduling/guard.h"
#include "codegen/wasm/constant_pool.h"

namespace weft {
class Workload;
}

namespace weft::cpu {

class Schedule;
struct Filter;
struct StridedMatrix;
struct WeightForm;
struct WinogradMethod;

class Recorder : public codegen::Relocator {
 public:
  static Recorder* Active() { return static_cast<Recorder*>(active); }

  virtual codegen::Address Locate(const Tensor& tensor) noexcept = 0;
  virtual void NoteBound(const Workload& workload, const Schedule& schedule, const Guard& guard) = 0;

  /// These tell how weights came about, so that a compiled model can ship them in a smaller form.
  virtual void NotePacked(const Tensor& panels, const StridedMatrix& matrix, size_t taps, const WeightForm& form) = 0;
  virtual void NoteTransformed(const Tensor& weights, const Filter& filter, const Tensor& panels,
                               const WinogradMethod& method) = 0;
};

}  // namespace weft::cpu
