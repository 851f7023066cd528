#include "formats/tflite/graph_reader.h"

#include <algorithm>
#include <set>

#include "formats/tflite/operators.h"
#include "formats/tflite/quantization.h"
#include "layers/control_flow.h"

namespace weft::tflite {
namespace {

[[noreturn]] void RefusePacked(const TensorEntry& tensor) {
  Fail(ErrorCode::Unsupported, "the tensor '", NameOf(tensor),
       "' has under 8 bits or a scale for each block, which only constants may");
}

}  // namespace

GraphReader::GraphReader(File& file, const ParseOptions& options, int64_t graph, Network& network, int depth)
    : file_(&file),
      options_(&options),
      graph_(&At(file.Root().graphs(), graph, "graph")),
      network_(&network),
      depth_(depth),
      inputs_(ToInts(graph_->inputs())),
      outputs_(ToInts(graph_->outputs())),
      values_(CountOf(graph_->tensors())) {
  CheckSubgraphDepth(depth);
  file.expansion.Charge(1 + CountOf(graph_->operators()) + values_.size());
  RefuseUnsupported();
  for (const Ints* ports : {&inputs_, &outputs_}) {
    UseTensors(*ports);
    for (const int64_t index : *ports) RequireReal(index);
  }
}

void GraphReader::Define(int64_t index, OutputSlot& slot) {
  slot.name = NameOf(TensorAt(index));
  if (IsPacked(TensorAt(index))) RefusePacked(TensorAt(index));
  Require(std::exchange(values_[static_cast<size_t>(index)], &slot) == nullptr, "the tensor '", slot.name,
          "' is written twice, or read before it is written");
  if (slot.GetLayer().GetType() != LayerType::Constant) DeclareQuantization(slot, TensorAt(index));
}

void GraphReader::AddOperators() {
  for (uint32_t i = 0; i < CountOf(graph_->operators()); ++i) AddOperator(*graph_->operators()->Get(i));
}

Value GraphReader::ValueAt(int64_t index) {
  const TensorEntry& tensor = TensorAt(index);
  if (Value value = values_[static_cast<size_t>(index)]) return value;
  RequireReal(index);
  if (tensor.is_variable()) Fail(ErrorCode::Unsupported, "the tensor '", NameOf(tensor), "' is a variable");
  const Composer composer(*network_, NameOf(tensor));
  if (IsPacked(tensor) && file_->rare)
    return values_[static_cast<size_t>(index)] = file_->rare->AddPacked(*file_, *this, composer, tensor);
  if (IsPacked(tensor)) RefusePacked(tensor);
  Value constant = composer.Constant(file_->ReadConstant(tensor));
  constant->GetLayer().isAuxiliary = false;
  Define(index, *constant);
  return constant;
}

std::vector<Value> GraphReader::Inline(int64_t graph, Network* network, const std::vector<Value>& arguments) const {
  GraphReader callee(*file_, *options_, graph, network != nullptr ? *network : *network_, depth_ + 1);
  const Ints& inputs = callee.inputs_;
  Require(inputs.size() == arguments.size(), "graph ", graph, " has ", inputs.size(), " inputs, but is given ",
          arguments.size());
  for (size_t i = 0; i < inputs.size(); ++i) callee.values_[static_cast<size_t>(inputs[i])] = arguments[i];
  callee.AddOperators();
  std::vector<Value> results;
  for (const int64_t index : callee.outputs_) results.push_back(callee.ValueAt(index));
  return results;
}

bool GraphReader::PassesOn(int64_t graph, size_t position) const {
  const Graph& callee = At(file_->Root().graphs(), graph, "graph");
  const auto at = static_cast<uint32_t>(position);
  return at < std::min(CountOf(callee.inputs()), CountOf(callee.outputs())) &&
         callee.inputs()->Get(at) == callee.outputs()->Get(at);
}

std::vector<const TensorEntry*> GraphReader::UseTensors(const Ints& indices) const {
  file_->expansion.Charge(indices.size());
  std::vector<const TensorEntry*> tensors;
  for (const int64_t index : indices) {
    const TensorEntry* tensor = tensors.emplace_back(index != -1 ? &TensorAt(index) : nullptr);
    if (tensor == nullptr) continue;
    size_t numbers = CountOf(tensor->shape());
    if (const Quantization* steps = tensor->quantization())
      numbers += CountOf(steps->scale()) + CountOf(steps->zero_point());
    file_->expansion.ChargeBytes(numbers, sizeof(int32_t));
    file_->expansion.ChargeBytes(CountOf(tensor->name()));
  }
  return tensors;
}

void GraphReader::RequireReal(int64_t index) const {
  if (IsComplex(TensorAt(index))) {
    Fail(ErrorCode::Unsupported, "the tensor '", NameOf(TensorAt(index)), "' is complex, which is not supported here");
  }
}

std::string GraphReader::KindOf(const Operator& entry) const {
  std::string kind = NameOf(At(file_->Root().operator_codes(), entry.code_index(), "operator code"));
  file_->expansion.ChargeBytes(kind.size());
  return kind;
}

void GraphReader::RefuseUnsupported() const {
  std::set<std::string> operators;
  for (uint32_t i = 0; i < CountOf(graph_->operators()); ++i) {
    const std::string kind = KindOf(*graph_->operators()->Get(i));
    if (ChooseLowering(kind, *options_) == nullptr && !options_->FindCustomOperator(kind)) operators.insert(kind);
  }
  std::vector<std::string> faults;
  const std::vector names(operators.begin(), operators.end());
  if (!names.empty()) faults.push_back("the operators " + Join(names));
  std::set<const char*> kinds = {nullptr};
  for (int64_t i = 0; i < std::ssize(values_); ++i) {
    const char* kind = UnsupportedKindOf(TensorAt(i));
    if (kinds.insert(kind).second)
      faults.push_back(Text("tensors that are ", kind, ", such as '", NameOf(TensorAt(i)), "'"));
  }
  if (!faults.empty())
    throw UnsupportedOperators("the TFLite model uses what is not supported: " + Join(faults, "; "), names);
}

std::vector<Value> GraphReader::Lower(const Node& node, const std::string& kind) const {
  if (const Lowering* lowering = ChooseLowering(kind, *options_)) {
    return lowering->lowerOne != nullptr ? std::vector{lowering->lowerOne(node)} : lowering->lowerMany(node);
  }
  const std::span<const std::byte> bytes = node.customOptions;
  CustomDescriptor custom{
      .name = kind, .outputCount = std::ssize(node.outputInfos), .implementation = options_->FindCustomOperator(kind)};
  custom.attributes["options"] = Tensor::CopyOf({.shape = {std::ssize(bytes)}, .type = DataType::Uint8}, bytes);
  return OutputsOf(node.AddLayer(custom, {node.inputs.begin(), node.inputs.end()}));
}

std::vector<Value> GraphReader::LowerParts(Node node, const std::string& kind, const Ints& inputs,
                                           const Ints& outputs) {
  std::vector<Value> imaginary = node.inputs;
  const bool onlyMoves = OnlyMoves(kind);
  const bool takesParts = kind == "COMPLEX_ABS" || kind == "REAL" || kind == "IMAG";
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (node.inputs[i] == nullptr || !IsComplex(TensorAt(inputs[i]))) continue;
    if (!onlyMoves && !takesParts) RequireReal(inputs[i]);
    imaginary[i] = imaginaryParts_[inputs[i]];
  }
  if (takesParts && imaginary != node.inputs) node.inputs = {node.inputs[0], imaginary[0]};
  std::vector<Value> results = Lower(node, kind);
  if (kind == "RFFT2D") {
    imaginaryParts_[outputs[0]] = results.back();
    results.pop_back();
  } else if (onlyMoves && imaginary != node.inputs) {
    node.inputs = imaginary;
    imaginary = Lower(node, kind);
    for (size_t i = 0; i < std::min(outputs.size(), imaginary.size()); ++i) imaginaryParts_[outputs[i]] = imaginary[i];
  } else {
    for (const int64_t index : outputs) RequireReal(index);
  }
  return results;
}

// They hold floats, whatever their type in the file, so that all start from zeros.
Ints GraphReader::ExposeVariables(Node& node, const Ints& inputs, bool isAlwaysKept) {
  Ints exposed;
  for (size_t i = 0; i < inputs.size() && (isAlwaysKept || options_->exposesVariables); ++i) {
    const int64_t index = inputs[i];
    if (index == -1 || node.inputs[i] != nullptr) continue;
    if (depth_ > 0) Fail(ErrorCode::Unsupported, "a variable of a subgraph can't be kept as state");
    auto& [suffix, latest] = variables_[index];
    if (latest == nullptr) {
      suffix = Text(isAlwaysKept ? ".variable." : ".", index);
      const auto id = static_cast<BindingId>(std::ssize(inputs_) + index);
      latest = &network_->AddInputLayer(id, {.shape = InfoOf(TensorAt(index)).shape}, "past" + suffix)->GetOutputSlot();
    }
    node.inputs[i] = latest;
    exposed.push_back(index);
  }
  return exposed;
}

void GraphReader::AddOperator(const Operator& entry) {
  const std::string kind = KindOf(entry);
  const Ints inputs = ToInts(entry.inputs());
  const Ints outputs = ToInts(entry.outputs());
  const Lowering* lowering = ChooseLowering(kind, *options_);
  const Lowering::Kind traits = lowering != nullptr ? lowering->kind : Lowering::Plain;
  Require(!outputs.empty() || traits == Lowering::Raw, "an operator ", kind, " has no outputs");
  const std::string name = outputs.empty() ? kind : NameOf(TensorAt(outputs.front()));
  try {
    // Each operand may get layers that have the operator's name, and is compared with each result.
    file_->expansion.ChargeBytes(name.size() + kind.size() + outputs.size(), inputs.size() + outputs.size());
    Node node(Composer(*network_, name), entry);
    node.graphs = this;
    node.file = file_;
    node.customOptions = file_->CustomOptionsOf(entry);
    node.inputTensors = UseTensors(inputs);
    const std::vector<const TensorEntry*> outputTensors = UseTensors(outputs);
    for (const int64_t index : inputs) {
      const bool isAbsent =
          index == -1 || (TensorAt(index).is_variable() && lowering != nullptr && lowering->HasVariables());
      node.inputs.push_back(isAbsent ? nullptr : ValueAt(index));
    }
    for (const int64_t index : outputs) node.outputInfos.push_back(InfoOf(TensorAt(index)));
    if (lowering != nullptr) DequantizeOperands(node, *lowering, node.inputTensors, outputTensors);
    const Ints variables = ExposeVariables(node, inputs, traits == Lowering::Step);
    std::vector<Value> results = LowerParts(node, kind, inputs, outputs);
    for (size_t i = 0; i < variables.size() && results.size() > outputs.size(); ++i) {
      variables_[variables[i]].latest = results[outputs.size()];
      results.erase(results.begin() + std::ssize(outputs));
    }
    Require(results.size() == outputs.size(), "it must have ", results.size(), " outputs, but has ", outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const DataType type = InfoOf(TensorAt(outputs[i])).type;
      results[i] = QuantizeResult(node, results[i], TensorAt(outputs[i]), type);
      Require(results[i]->GetTensorInfo().type == type, "output ", i, " is declared as ", type, ", but comes out as ",
              results[i]->GetTensorInfo());
      // An operator that changes nothing still gets a layer, to carry its name.
      const bool isInput = std::ranges::count(node.inputs, results[i]) > 0;
      OutputSlot& slot = isInput ? *node.Add(CastDescriptor{type}, results[i]) : *results[i];
      Define(outputs[i], slot);
      slot.GetLayer().isAuxiliary = false;
      slot.GetLayer().operatorName = kind;
      if (slot.GetIndex() == 0) slot.GetLayer().SetName(slot.name);
    }
  } catch (const UnsupportedOperators&) {
    throw;
  } catch (const Error& error) {
    Fail(error.Code(), "operator '", name, "' (", kind, "): ", error.what());
  }
}

}  // namespace weft::tflite
