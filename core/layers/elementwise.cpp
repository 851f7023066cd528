#include "layers/elementwise.h"

namespace weft {

void KeepShape(Operation& operation) { operation.SetShape(operation.InputShape()); }

void BroadcastInputs(Operation& operation) {
  Shape shape;
  for (const Tensor* input : operation.inputs) shape = BroadcastShapes(shape, input->info.shape);
  operation.SetShape(std::move(shape));
}

void ForEachBroadcastRow(const Operation& operation, const std::function<void(BroadcastRow)>& visit) {
  LoopNest loops{.sizes = operation.OutputShape()};
  if (Volume(loops.sizes) == 0) return;
  for (const Tensor* input : operation.inputs) {
    loops.strides.push_back(BroadcastStrides(input->info.shape, loops.sizes.size()));
  }
  loops.Simplify();
  BroadcastRow row{.length = static_cast<size_t>(loops.sizes.back())};
  loops.sizes.pop_back();
  for (Indexer at(loops.sizes); at; ++at, row.output += row.length) {
    for (size_t i = 0; i < loops.strides.size(); ++i) {
      row.starts[i] = static_cast<size_t>(Dot(*at, loops.strides[i]));
      row.steps[i] = static_cast<size_t>(loops.strides[i].back());
    }
    visit(row);
  }
}

void RequireBools(const Operation& operation, size_t input) {
  Require(operation.InputType(input) == DataType::Bool, "the ", SignatureOf(operation.descriptor.Type()).At(input).name,
          " must be bool, but is ", operation.Input(input).info);
}

void RequireIntegers(const Operation& operation, size_t input) {
  const DataType type = operation.InputType(input);
  Require(!IsFloat(type) && type != DataType::Bool, "the ", SignatureOf(operation.descriptor.Type()).At(input).name,
          " must be integers, but are ", type);
}

void RequireFitsOutput(const Operation& operation, size_t input) {
  if (!operation.Has(input)) return;
  const TensorInfo& output = operation.Output().info;
  const TensorInfo joint{.shape = BroadcastShapes(output.shape, operation.InputShape(input)), .type = output.type};
  Require(MayBeEqual(joint, output), "the ", SignatureOf(operation.descriptor.Type()).At(input).name, ", ",
          operation.Input(input).info, ", must broadcast to the output, ", output);
}

void FailForZeroDivisor() { Fail(ErrorCode::InvalidInput, "an integer is divided by zero"); }

}  // namespace weft
