#include "runtime/executor_workloads.h"

#include "runtime/control_flow_workloads.h"

namespace weft {
namespace {

class DebugWorkload final : public Workload {
 public:
  DebugWorkload(const Operation& operation, const ExecutionContext& context)
      : operation_(&operation), context_(&context) {}

  void Execute() override {
    // A copy, since the callback may register another.
    const DebugCallback callback = context_->debugCallback;
    if (!callback) return;
    const auto& debug = operation_->As<DebugDescriptor>();
    const Tensor& watched = operation_->Input();
    TensorInfo info = watched.info;
    info.quantization = operation_->layer->GetSource(0)->GetTensorInfo().quantization;
    callback({.layerGuid = debug.layerGuid,
              .layerName = debug.layerName,
              .slotIndex = static_cast<size_t>(debug.slotIndex),
              .tensor = Tensor::CopyOf(std::move(info), watched.Bytes()),
              .tensorName = debug.tensorName});
  }

 private:
  const Operation* operation_;
  const ExecutionContext* context_;
};

}  // namespace

std::unique_ptr<Workload> CreateExecutorWorkload(Step& step, const ExecutionContext& context) {
  const Operation& operation = step.operations.front();
  if (operation.descriptor.Type() == LayerType::Debug) return std::make_unique<DebugWorkload>(operation, context);
  if (!step.subgraphs.empty()) return CreateControlFlowWorkload(step);
  return nullptr;
}

}  // namespace weft
