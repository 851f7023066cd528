#include <algorithm>

#include "base/shape.h"
#include "graph/operation.h"
#include "weft/custom_operator.h"

namespace weft {
namespace {

size_t CountOutputs(const Descriptor& descriptor) {
  return static_cast<size_t>(std::clamp<int64_t>(descriptor.As<CustomDescriptor>().outputCount, 1, INT32_MAX));
}

std::vector<std::optional<Tensor>> InputsOf(const Operation& operation) {
  std::vector<std::optional<Tensor>> inputs;
  for (const Tensor* input : operation.inputs)
    inputs.push_back(input != nullptr ? std::optional(*input) : std::nullopt);
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  return inputs;
}

std::vector<TensorInfo> InferInfos(const Operation& operation) {
  const auto& custom = operation.As<CustomDescriptor>();
  Require(custom.outputCount >= 1, "the output count must be at least 1, but is ", custom.outputCount);
  if (!custom.implementation || !custom.implementation->infer || !custom.implementation->compute) {
    Fail(ErrorCode::Unsupported, "the custom operator '", custom.name, "' was not supplied");
  }
  std::vector<std::optional<TensorInfo>> inputs;
  for (const auto& input : InputsOf(operation)) inputs.push_back(input ? std::optional(input->info) : std::nullopt);
  std::vector<TensorInfo> infos = custom.implementation->infer(inputs, custom.attributes);
  Require(infos.size() == operation.outputs.size(), "it has ", operation.outputs.size(),
          " outputs, but the shape function of '", custom.name, "' gave ", infos.size());
  return infos;
}

void Infer(Operation& operation) {
  const std::vector<TensorInfo> infos = InferInfos(operation);
  for (size_t i = 0; i < infos.size(); ++i) operation.Output(i).info = infos[i];
}

void Compute(Operation& operation) {
  const auto& custom = operation.As<CustomDescriptor>();
  const std::vector<TensorInfo> inferred = InferInfos(operation);
  // Freed first, so that the new outputs tend to get the same addresses and what follows stays bound.
  for (Tensor* output : operation.outputs) output->Place(nullptr);
  const std::vector<Tensor> results = custom.implementation->compute(InputsOf(operation), custom.attributes);
  Require(results.size() == operation.outputs.size(), "it has ", operation.outputs.size(),
          " outputs, but the kernel of '", custom.name, "' gave ", results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    for (const TensorInfo& expected : {inferred[i], operation.layer->GetOutputSlot(i).GetTensorInfo()}) {
      Require(MayBeEqual(results[i].info, expected), "output ", i, " must be ", expected, ", but the kernel of '",
              custom.name, "' gave ", results[i].info);
    }
    // A copy, since a kernel may return one of its inputs, whose memory is soon reused.
    operation.Output(i) = Tensor::CopyOf(results[i].info, results[i].Bytes());
  }
}

}  // namespace

const LayerDefinition kCustomLayer = {.inputs = "inputs?...",
                                      .countOutputs = CountOutputs,
                                      .inferTypes = Infer,
                                      .compute = Compute,
                                      .allocatesOutputs = true,
                                      .hasEffects = true};

}  // namespace weft
