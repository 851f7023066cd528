#include "formats/onnx/node.h"

#include <algorithm>

#include "formats/onnx/operators.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/tensors.h"

namespace weft::onnx {
namespace {

std::string NameOfNode(Message message) {
  const std::string_view name = message.GetText(node_field::Name);
  if (!name.empty()) return std::string(name);
  for (const std::string_view output : message.GetTexts(node_field::Outputs)) {
    if (!output.empty()) return std::string(output);
  }
  return {};
}

}  // namespace

Node::Node(Scope& scope, Message message)
    : Composer(scope.GetBody().network, scope.Qualify(NameOfNode(message))),
      outputNames(message.GetTexts(node_field::Outputs)),
      outputs(outputNames.size()),
      scope_(&scope),
      message_(message),
      name_(scope.Qualify(NameOfNode(message))) {
  for (const Message attribute : message.GetMessages(node_field::Attributes)) {
    const std::string_view reference = attribute.GetText(attribute_field::Reference);
    const std::optional<Message> value = reference.empty() ? attribute : scope.FindAttribute(reference);
    if (value) attributes.push_back({attribute.GetText(attribute_field::Name), *value});
  }
}

int64_t Node::Opset() const { return scope_->OpsetOf(DomainOf(message_, node_field::Domain)); }

Value Node::Input(size_t index) const {
  Require(OptionalInput(index) != nullptr, "input ", index, " is missing");
  return inputs[index];
}

Value Node::OptionalInput(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }

Value Node::NonEmptyInput(size_t index) const {
  Value input = OptionalInput(index);
  return input != nullptr && Volume(input->GetTensorInfo().shape) != 0 ? input : nullptr;
}

void Node::RefuseInputsFrom(size_t first) const {
  for (size_t i = first; i < inputs.size(); ++i) {
    if (inputs[i] != nullptr) Refuse(Text("input ", i));
  }
}

Value Node::ListInput(size_t index, std::string_view attribute, int64_t since) {
  if (Opset() >= since) return OptionalInput(index);
  Require(OptionalInput(index) == nullptr, "before opset ", since, ", '", attribute,
          "' is an attribute and not an input");
  return Has(attribute) ? List(GetInts(attribute)) : nullptr;
}

void Node::SetOutput(size_t index, Value value) {
  if (index < outputs.size()) outputs[index] = value;
}

Value Node::SetOutputs(const Values& values) {
  Require(!values.empty() && values.size() >= outputs.size(), "it has ", outputs.size(), " outputs, but gives ",
          values.size());
  for (size_t i = 0; i < values.size(); ++i) SetOutput(i, values[i]);
  return values[0];
}

Node::Kind Node::KindOf(Message attribute) { return static_cast<Kind>(attribute.GetInt(attribute_field::Type)); }

bool Node::Has(std::string_view name) const {
  return std::ranges::find(attributes, name, &Attribute::name) != attributes.end();
}

std::optional<Message> Node::Find(std::string_view name, Kind kind, bool isRequired) {
  const auto attribute = std::ranges::find(attributes, name, &Attribute::name);
  if (attribute == attributes.end()) {
    Require(!isRequired, "the attribute '", name, "' is missing");
    return {};
  }
  attribute->isRead = true;
  const Kind stored = KindOf(attribute->message);
  Require(kind == Kind::Unset || stored == Kind::Unset || stored == kind, "the attribute '", name,
          "' has the wrong type");
  return attribute->message;
}

int64_t Node::GetInt(std::string_view name, std::optional<int64_t> fallback) {
  const std::optional<Message> attribute = Find(name, Kind::Int, !fallback);
  return attribute ? attribute->GetInt(attribute_field::Int) : fallback.value_or(0);
}

double Node::GetReal(std::string_view name, std::optional<double> fallback) {
  const std::optional<Message> attribute = Find(name, Kind::Real, !fallback);
  if (!attribute) return fallback.value_or(0);
  const Reals values = attribute->GetFloats(attribute_field::Real);
  return values.empty() ? 0 : values.back();
}

bool Node::GetFlag(std::string_view name, bool fallback) { return GetInt(name, fallback) != 0; }

std::string_view Node::GetText(std::string_view name, std::string_view fallback) {
  const std::optional<Message> attribute = Find(name, Kind::Text);
  return attribute ? attribute->GetText(attribute_field::Text) : fallback;
}

DataType Node::GetType(std::string_view name, std::optional<DataType> fallback) {
  return fallback && GetInt(name, 0) == 0 ? *fallback : ToDataType(GetInt(name));
}

Ints Node::GetInts(std::string_view name) {
  return Find(name, Kind::Ints).value_or(Message()).GetInts(attribute_field::Ints);
}

Reals Node::GetReals(std::string_view name) {
  return Find(name, Kind::Reals).value_or(Message()).GetFloats(attribute_field::Reals);
}

Names Node::GetTexts(std::string_view name) {
  return Find(name, Kind::Texts).value_or(Message()).GetTexts(attribute_field::Texts);
}

Tensor Node::GetTensor(std::string_view name) {
  const Message attribute = Find(name, Kind::Unset, true).value_or(Message());
  const common::ModelFiles& files = *scope_->GetModel().files;
  if (attribute.Has(attribute_field::SparseTensor))
    return ReadSparseTensor(attribute.GetMessage(attribute_field::SparseTensor), files, scope_->GetModel().expansion);
  Require(attribute.Has(attribute_field::Tensor), "the attribute '", name, "' must be a tensor");
  return ReadTensor(attribute.GetMessage(attribute_field::Tensor), files);
}

Message Node::GetGraph(std::string_view name) {
  return Find(name, Kind::Graph, true).value_or(Message()).GetMessage(attribute_field::Graph);
}

size_t Node::GetChoice(std::string_view name, std::string_view choices) {
  const std::string_view given = GetText(name);
  if (given.empty()) return 0;
  const Names items = SplitAtCommas(choices);
  for (size_t i = 0; i < items.size(); ++i) {
    const size_t bar = items[i].find('|');
    if (given == items[i].substr(0, bar) || given == items[i].substr(bar + 1)) return i;
  }
  Refuse(Text("the ", name, " '", given, "'"));
}

void Node::Ignore(std::string_view names) {
  for (const std::string_view name : SplitAtCommas(names)) Find(name, Kind::Unset);
}

void Node::Refuse(std::string_view what) { Fail(ErrorCode::Unsupported, what, " is not supported"); }

Attributes Node::GetAllAttributes() {
  Attributes all;
  for (const Attribute& attribute : attributes) {
    const std::string_view name = attribute.name;
    weft::Attribute& value = all[std::string(name)];
    // clang-format off
    switch (KindOf(attribute.message)) {
      case Kind::Int: value = GetInt(name); break;
      case Kind::Real: value = GetReal(name); break;
      case Kind::Text: value = std::string(GetText(name)); break;
      case Kind::Ints: value = GetInts(name); break;
      case Kind::Reals: value = GetReals(name); break;
      case Kind::Tensor:
      case Kind::SparseTensor: value = GetTensor(name); break;
      default: Refuse(Text("the type of the attribute '", name, "'"));
    }
    // clang-format on
  }
  return all;
}

}  // namespace weft::onnx
