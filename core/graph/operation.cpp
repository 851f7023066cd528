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
  if (count > kMaxFieldLength) {
    Fail(ErrorCode::LimitExceeded, "the input '", field.name, "' can hold at most ", kMaxFieldLength,
         " values, but is ", tensor.info);
  }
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

/// Open and empty axes count as 1, since loops and strides still span the others. It stops once past the limit.
int64_t SpannedBytes(const TensorInfo& info) {
  auto bytes = static_cast<int64_t>(SizeOf(info.type));
  for (const int64_t size : info.shape) {
    if (bytes <= kMaxTensorBytes) bytes *= std::clamp<int64_t>(size, 1, kMaxTensorBytes + 1);
  }
  return bytes;
}

}  // namespace

void CheckLimits(const TensorInfo& info) {
  if (info.shape.size() > kMaxRank) Fail(ErrorCode::LimitExceeded, info, " is over the limit of ", kMaxRank, " axes");
  for (const int64_t size : info.shape) Require(size >= kOpen, "the shape ", info.shape, " has a negative size");
  if (SpannedBytes(info) > kMaxTensorBytes) {
    Fail(ErrorCode::LimitExceeded, info, " is over the limit of ", kMaxTensorBytes, " bytes for one tensor");
  }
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
    if (tensor != nullptr) work += SpannedBytes(tensor->info);
  };
  std::ranges::for_each(inputs, add);
  std::ranges::for_each(outputs, add);
  return work;
}

void Operation::Compute() {
  const LayerDefinition& definition = Definition();
  // The other axes of an empty tensor can be long.
  const auto isEmpty = [](const Tensor* output) { return Volume(output->info.shape) == 0; };
  if (!definition.hasEffects && !definition.allocatesOutputs && std::ranges::all_of(outputs, isEmpty)) return;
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
