#include "formats/onnx/rare/narrow_types.h"

#include <algorithm>

#include "formats/onnx/rare/narrow_constants.h"
#include "formats/onnx/rare/narrow_floats.h"
#include "formats/onnx/rare/narrow_operators.h"
#include "formats/onnx/tensors.h"

namespace weft::onnx {

/// Types go by ONNX's numbers, with 0 for any that a tensor can have.
struct NarrowTypes {
  /// By the names of tensors, which stay the same in subgraphs.
  std::map<std::string, int64_t, std::less<>> types;
  /// By where their names lie in the file. Several graphs may read one.
  std::map<const char*, WidenedTensor> constants;
};

namespace {

using enum DataType;

/// What holds a narrow type in a network.
DataType HolderOf(int64_t type) {
  const std::optional<Packing> packing = PackingOf(type);
  return packing ? packing->UnpackedType() : Float32;
}

/// A model gets its notes with its first narrow type, so that others pay nothing.
NarrowTypes& NotesOf(Model& model) {
  if (!model.narrowTypes) model.narrowTypes = std::make_shared<NarrowTypes>();
  return *model.narrowTypes;
}

void Note(Model& model, std::string_view name, int64_t type) {
  if (type != 0 || model.narrowTypes) NotesOf(model).types[std::string(name)] = type;
}

std::optional<int64_t> NotedType(const Model& model, std::string_view name) {
  if (!model.narrowTypes) return {};
  const auto found = model.narrowTypes->types.find(name);
  return found != model.narrowTypes->types.end() ? std::optional(found->second) : std::nullopt;
}

int64_t NarrowTypeOf(const Model& model, const Body& body, Value value) {
  for (; value != nullptr; value = value->GetLayer().GetSource(0)) {
    if (const PackedSource* source = body.SourceOf(value); source != nullptr && source->scale == nullptr) {
      enum : uint8_t { Uint4 = 21, Uint2 = 25 };
      return (source->packing.bits == 4 ? Uint4 : Uint2) + (source->packing.isSigned ? 1 : 0);
    }
    if (const std::optional<int64_t> type = NotedType(model, value->name)) return *type;
    // A function's result has a view under the caller's name.
    if (!model.narrowTypes || value->GetLayer().GetDescriptor() != UnsqueezeDescriptor{}) break;
  }
  return 0;
}

int64_t DeclaredTypeOf(Message value) {
  return value.GetMessage(value_field::Type).GetMessage(type_field::Tensor).GetInt(type_field::ElementType);
}

/// The input whose type an output has, where that is not simply the first which is held alike.
std::optional<size_t> InputThatGivesType(const Node& node, std::string_view name, size_t output) {
  if (name.ends_with("DequantizeLinear") || name == "RMSNormalization") return 1;
  if (name == "OneHot" || (name == "Attention" && output == 2)) return 2;
  if (name.ends_with("LinearAttention") && output > 0 && node.OptionalInput(3) != nullptr) return 3;
  if (name.ends_with("LayerNormalization") && (output == 1 || output == 2)) return SIZE_MAX;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != nullptr && TypeOf(node.inputs[i]) == TypeOf(node.outputs[output])) return i;
  }
  return {};
}

Names PortsOf(const Node& node, std::string_view attribute, Message::Tag field) {
  return Scope::NamesOf(
      PeekAt(node, attribute).value_or(Message()).GetMessage(attribute_field::Graph).GetMessages(field));
}

/// The narrow types of an If's, a Loop's or a Scan's outputs, once their graphs are read. Empty for other operators.
Ints TypesFromSubgraphs(const Node& node, std::string_view name) {
  Ints types;
  for (const std::string_view attribute : {"then_branch", "else_branch", "body"}) {
    const Names outputs = PortsOf(node, attribute, graph_field::Outputs);
    // A Loop's body gives the condition first.
    const size_t first = name == "Loop" ? 1 : 0;
    for (size_t i = first; i < outputs.size(); ++i) {
      types.resize(std::max(types.size(), i - first + 1));
      const int64_t type = NotedType(node.GetScope().GetModel(), node.GetScope().Qualify(outputs[i])).value_or(0);
      types[i - first] = std::max(types[i - first], type);
    }
  }
  return types;
}

}  // namespace

bool IsNarrow(int64_t type) { return NarrowFloat::Of(type) != nullptr || PackingOf(type).has_value(); }

int64_t NarrowTypeAt(const Node& node, size_t input) {
  return NarrowTypeOf(node.GetScope().GetModel(), node.GetScope().GetBody(), node.OptionalInput(input));
}

std::optional<Message> PeekAt(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Node::Attribute::name);
  return found != node.attributes.end() ? std::optional(found->message) : std::nullopt;
}

Value AddNarrowConstant(Model& model, const Composer& c, Message tensor) {
  if (const std::optional<Packing> packing = PackingOf(tensor.GetInt(tensor_field::Type)))
    return UnpackAll(c, c.Constant(ReadStoredTensor(tensor, *model.files)), *packing,
                     tensor.GetInts(tensor_field::Dims));
  const std::string_view name = tensor.GetText(tensor_field::Name);
  if (name.empty()) return WidenedTensor::Read(model, tensor).AddTo(c);
  WidenedTensor& kept = NotesOf(model).constants[name.data()];
  if (!kept.elements.HasMemory()) kept = WidenedTensor::Read(model, tensor);
  return kept.AddTo(c);
}

Value AddNarrowInput(Model& model, Body& body, Message input) {
  const int64_t type = DeclaredTypeOf(input);
  if (!IsNarrow(type)) return nullptr;
  const std::string name(input.GetText(value_field::Name));
  const NarrowFloat* format = NarrowFloat::Of(type);
  Value given = body.AddInput(ReadTensorInfo(input, format != nullptr ? format->CodeType() : HolderOf(type)), name);
  Note(model, name, type);
  return format != nullptr ? format->Decode(Composer(body.network, name), given) : given;
}

Value AddNarrowInitializer(Model& model, Body& body, Message tensor) {
  const int64_t type = tensor.GetInt(tensor_field::Type);
  if (NarrowFloat::Of(type) == nullptr) return nullptr;
  const std::string name(tensor.GetText(tensor_field::Name));
  Note(model, name, type);
  Value value = AddNarrowConstant(model, Composer(body.network, name), tensor);
  value->name = name;
  return value;
}

Value LowerWithNarrowTypes(Node& node, const Lowering& lowering) {
  Model& model = node.GetScope().GetModel();
  const Values given = node.inputs;
  const Names passed = PortsOf(node, "body", graph_field::Inputs);
  for (size_t i = 0; i < passed.size(); ++i) Note(model, passed[i], NarrowTypeAt(node, i));
  const Lowered result = LowerOnNarrowTypes(node, lowering);
  node.SetOutput(0, result.value);
  node.inputs = given;
  const Ints fromSubgraphs = TypesFromSubgraphs(node, lowering.name);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == nullptr || !node.WantsOutput(i)) continue;
    int64_t type = 0;
    if (i < fromSubgraphs.size()) {
      type = fromSubgraphs[i];
    } else {
      type = result.type ? *result.type
                         : NarrowTypeAt(node, InputThatGivesType(node, lowering.name, i).value_or(SIZE_MAX));
    }
    const bool holdsIt = type != 0 && TypeOf(node.outputs[i]) == HolderOf(type);
    Note(model, node.GetScope().Qualify(node.outputNames[i]), holdsIt ? type : 0);
  }
  return result.value;
}

Value EncodeNarrowOutput(Model& model, Body& body, Message output, Value value) {
  if (!model.narrowTypes || TypeOf(value) != Float32 || body.FindContainer(value) != nullptr) return value;
  const int64_t declared = DeclaredTypeOf(output);
  const NarrowFloat* format = NarrowFloat::Of(declared != 0 ? declared : NarrowTypeOf(model, body, value));
  return format != nullptr ? format->Encode(Composer(body.network, value->name), value) : value;
}

}  // namespace weft::onnx
