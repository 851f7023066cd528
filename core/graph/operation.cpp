#include "graph/operation.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "base/overloaded.h"

namespace weft {
namespace {

template <class T>
T OnlyItem(const std::vector<T>& values, std::string_view name) {
  Require(values.size() == 1, "the input '", name, "' must hold one value, but holds ", values.size());
  return values[0];
}

void SupplyField(const Field& field, const Tensor& tensor, const Ints& partlyKnown) {
  const size_t count = tensor.info.ElementCount();
  Require(count <= kMaxFieldLength, "the input '", field.name, "' is too long: ", tensor.info);
  const auto ints = [&] {
    Require(!IsFloat(tensor.info.type), "the input '", field.name, "' must hold integers, but is ", tensor.info);
    if (tensor.HasMemory()) return Read<int64_t>(tensor);
    return partlyKnown.empty() ? Ints(count, kUnknown) : partlyKnown;
  };
  const auto reals = [&] { return tensor.HasMemory() ? Read<double>(tensor) : Reals(count, std::nan("")); };
  std::visit(Overloaded{
                 [&](Ints* value) { *value = ints(); },
                 [&](Reals* value) { *value = reals(); },
                 [&](int64_t* value) { *value = OnlyItem(ints(), field.name); },
                 [&](double* value) { *value = OnlyItem(reals(), field.name); },
                 [&](auto) { Fail(ErrorCode::Internal, "an input can't supply the field '", field.name, "'"); },
             },
             field.value);
}

/// False if the length of one of them is not known.
bool SupplyFields(Operation& operation) {
  const Signature& signature = SignatureOf(operation.descriptor.Type());
  std::vector<Field> fields;
  for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
    const std::optional<size_t> field = signature.At(slot).field;
    if (!field || !operation.Has(slot)) continue;
    if (!operation.Input(slot).info.IsFixed()) return false;
    if (fields.empty()) fields = operation.descriptor.Fields();
    SupplyField(fields[*field], operation.Input(slot), operation.layer->GetSource(slot)->partlyKnown);
  }
  return true;
}

}  // namespace

void CheckLimits(const TensorInfo& info) {
  if (info.shape.size() > kMaxRank) Fail(ErrorCode::LimitExceeded, info, " is over the limit of ", kMaxRank, " axes");
  for (const int64_t size : info.shape) {
    Require(size >= kOpen, "the shape ", info.shape, " has a negative size");
    if (size > kMaxTensorBytes) Fail(ErrorCode::LimitExceeded, info, " is over the limit for one axis");
  }
  if (info.IsFixed()) info.ByteCount();
}

bool IsKnown(const Ints& values) { return std::ranges::find(values, kUnknown) == values.end(); }

Operation::Operation(const Layer& source) : layer(&source), descriptor(source.GetDescriptor()) {
  for (size_t i = 0; i < source.GetNumInputSlots(); ++i) {
    const OutputSlot* slot = source.GetSource(i);
    inputs.push_back(slot != nullptr ? &slot->known : nullptr);
  }
  for (size_t i = 0; i < source.GetNumOutputSlots(); ++i) outputs.push_back(&source.GetOutputSlot(i).known);
}

void Operation::SetShape(Shape shape, size_t output) const {
  outputs[output]->info.shape = std::move(shape);
  outputs[output]->info.hasRank = true;
}

void Operation::Infer() {
  const LayerDefinition& definition = Definition();
  const bool hasFields = SupplyFields(*this);
  for (Tensor* output : outputs) output->info = {.type = Has(0) ? InputType() : DataType::Float32, .hasRank = false};
  (definition.inferTypes != nullptr ? definition.inferTypes : RequireSameTypes)(*this);

  const bool hasRanks = std::ranges::all_of(inputs, [](const Tensor* input) { return !input || input->info.hasRank; });
  if (definition.inferShapes != nullptr && hasFields && (hasRanks || definition.acceptsUnknownRank)) {
    definition.inferShapes(*this);
  }
  for (const Tensor* output : outputs) CheckLimits(output->info);
}

int64_t Operation::EstimateWork() const {
  const LayerDefinition& definition = Definition();
  const auto count = definition.countExtraWork != nullptr ? definition.countExtraWork : definition.countMultiplyAdds;
  int64_t work = count != nullptr ? count(*this) : 0;
  const auto add = [&](const Tensor* tensor) {
    if (tensor != nullptr && tensor->info.IsFixed()) work += static_cast<int64_t>(tensor->info.ByteCount());
  };
  std::ranges::for_each(inputs, add);
  std::ranges::for_each(outputs, add);
  return work;
}

void Operation::Compute() {
  const LayerDefinition& definition = Definition();
  if (definition.listMoves != nullptr) {
    for (const Move& move : definition.listMoves(*this)) move.Execute();
  } else {
    definition.compute(*this);
  }
}

void Operation::Evaluate() {
  if (Definition().isView) return Output().ShareMemoryOf(Input());
  if (!Definition().allocatesOutputs) {
    for (Tensor* output : outputs) output->Allocate();
  }
  Compute();
}

void RequireSameTypes(Operation& operation) {
  const Signature& signature = SignatureOf(operation.descriptor.Type());
  for (size_t slot = 1; slot < operation.inputs.size(); ++slot) {
    if (!operation.Has(slot) || signature.At(slot).field) continue;
    Require(operation.InputType(slot) == operation.InputType(0), "input ", slot, " must have the type of input 0, ",
            operation.InputType(0), ", but is ", operation.InputType(slot));
  }
}

void RequireSameFloatTypes(Operation& operation) {
  Require(IsFloat(operation.InputType()), "the input must hold floats, but is ", operation.Input().info);
  RequireSameTypes(operation);
}

std::string Describe(const Layer& layer) {
  if (layer.GetName().empty()) return Text("unnamed layer #", layer.GetGuid(), " (", NameOf(layer.GetType()), ")");
  return Text("layer '", layer.GetName(), "' (", NameOf(layer.GetType()), ")");
}

void Blame(const Layer& layer, const Error& error) { Fail(error.Code(), Describe(layer), ": ", error.what()); }

void BlameInputs(const Layer& layer, const Error& error) {
  Blame(layer, error.Code() == ErrorCode::InvalidNetwork ? Error(ErrorCode::InvalidInput, error.what()) : error);
}

}  // namespace weft
