#include "formats/onnx/rare/narrow_types.h"

#include <algorithm>
#include <array>

#include "formats/onnx/quantizing.h"
#include "formats/onnx/rare/narrow_constants.h"
#include "formats/onnx/rare/narrow_floats.h"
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

constexpr int64_t kFloat32 = 1;

bool IsNarrow(int64_t type) { return NarrowFloat::Of(type) != nullptr || PackingOf(type).has_value(); }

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

int64_t NarrowTypeAt(const Node& node, size_t input) {
  return NarrowTypeOf(node.GetScope().GetModel(), node.GetScope().GetBody(), node.OptionalInput(input));
}

int64_t DeclaredTypeOf(Message value) {
  return value.GetMessage(value_field::Type).GetMessage(type_field::Tensor).GetInt(type_field::ElementType);
}

/// Has a lowering see another type in an attribute.
void SetTypeAttribute(Node& node, std::string_view name, int64_t type) {
  // For each type, an attribute that holds only its number.
  static constexpr auto kAttributes = [] {
    std::array<std::array<char, 2>, 32> all{};
    for (size_t i = 0; i < all.size(); ++i) all[i] = {attribute_field::Int << 3, static_cast<char>(i)};
    return all;
  }();
  std::erase_if(node.attributes, [&](const Node::Attribute& attribute) { return attribute.name == name; });
  node.attributes.push_back({name, Message({kAttributes[static_cast<size_t>(type)].data(), 2})});
}

/// The attribute of this name, without counting it as read.
std::optional<Message> Peek(const Node& node, std::string_view name) {
  const auto found = std::ranges::find(node.attributes, name, &Node::Attribute::name);
  return found != node.attributes.end() ? std::optional(found->message) : std::nullopt;
}

Value AddConstant(Model& model, const Composer& c, Message tensor) {
  if (const std::optional<Packing> packing = PackingOf(tensor.GetInt(tensor_field::Type)))
    return UnpackAll(c, c.Constant(ReadStoredTensor(tensor, *model.files)), *packing,
                     tensor.GetInts(tensor_field::Dims));
  const std::string_view name = tensor.GetText(tensor_field::Name);
  if (name.empty()) return WidenedTensor::Read(model, tensor).AddTo(c);
  WidenedTensor& kept = NotesOf(model).constants[name.data()];
  if (!kept.elements.HasMemory()) kept = WidenedTensor::Read(model, tensor);
  return kept.AddTo(c);
}

/// A node's first output, and the narrow type that it stands for. That is unset if it follows from the inputs.
struct Result {
  Value value;
  std::optional<int64_t> type;
};

/// Integers wrap. Floats go to the nearest, with halves away from 0 as in onnxruntime. The standard leaves open what
/// one that is out of range gives, and its cases have 0.
Value CastToPacked(const Composer& c, Value x, Packing packing) {
  using enum ComparisonOperation;
  if (!IsFloat(TypeOf(x))) {
    Value wrapped =
        c.Binary(BinaryOperation::And, c.Minus(c.Cast(x, Int32), packing.Lowest()), (1 << packing.bits) - 1);
    return c.Cast(c.Plus(wrapped, packing.Lowest()), packing.UnpackedType());
  }
  Value even = c.Unary(UnaryOperation::Round, x);
  Value isHalf = c.Compare(Equal, c.Unary(UnaryOperation::Abs, c.Minus(x, even)), 0.5);
  Value whole = c.Select(isHalf, c.Plus(x, c.Times(c.Unary(UnaryOperation::Sign, x), 0.5)), even);
  Value fits = c.Compare(Equal, c.Clamp(whole, packing.Lowest(), packing.Highest()), whole);
  return c.Cast(c.Select(fits, whole, 0), packing.UnpackedType());
}

Result LowerCast(Node& node, const Lowering& lowering) {
  const int64_t from = NarrowTypeAt(node, 0);
  const int64_t to = lowering.name == "Cast" ? node.GetInt("to") : NarrowTypeAt(node, 1);
  Value x = node.Input();
  if (!IsNarrow(to)) {
    Value result = lowering.lower(node);
    return {result == x && from != 0 ? node.Add(UnsqueezeDescriptor{}, x) : result, 0};
  }
  const bool saturates = node.GetFlag("saturate", true);
  const auto rounding = static_cast<PowerRounding>(node.GetChoice("round_mode", "up, down, nearest"));
  // Saturating changes an infinity even in its own type.
  const NarrowFloat* format = NarrowFloat::Of(to);
  if (from == to && (format == nullptr || format->bits != 8)) return {x, to};
  if (format != nullptr) return {format->Round(node, x, saturates, rounding), to};
  return {CastToPacked(node, x, PackingOf(to).value_or(Packing{})), to};
}

Result LowerBitCast(Node& node) {
  const int64_t from = NarrowTypeAt(node, 0);
  const int64_t to = node.GetInt("to");
  const NarrowFloat* source = NarrowFloat::Of(from);
  const NarrowFloat* target = NarrowFloat::Of(to);
  if (PackingOf(from) || PackingOf(to) || (source != nullptr && source->bits < 8) ||
      (target != nullptr && target->bits < 8))
    Node::Refuse("a type of under 8 bits");
  Value bits = node.Add(BitCastDescriptor{target != nullptr ? target->CodeType() : ToDataType(to)},
                        source != nullptr ? source->Encode(node, node.Input()) : node.Input());
  return target != nullptr ? Result{target->Decode(node, bits), to} : Result{bits, 0};
}

Result LowerQuantize(Node& node, const Lowering& lowering) {
  const int64_t asked = node.GetInt("output_dtype", 0);
  const int64_t to = asked != 0 ? asked : NarrowTypeAt(node, 2);
  const NarrowFloat* format = NarrowFloat::Of(to);
  if (format == nullptr) {
    if (PackingOf(to)) SetTypeAttribute(node, "output_dtype", to);
    return {lowering.lower(node), PackingOf(to) ? to : 0};
  }
  const DataType precision = node.GetType("precision", TypeOf(node.Input(1)) == Float16 ? Float16 : Float32);
  Value steps = node.Over(node.Cast(node.Input(), precision), node.Cast(Spread(node, node.Input(1)), precision));
  steps = node.Cast(steps, Float32);
  if (Value zeroPoint = Spread(node, node.OptionalInput(2))) steps = node.Plus(steps, node.Cast(zeroPoint, Float32));
  return {format->Round(node, steps, node.GetFlag("saturate", true)), to};
}

Value DequantizeFloats(Node& node) {
  Value steps = node.Input();
  Value zeroPoint = node.OptionalInput(2);
  const bool isZero =
      zeroPoint == nullptr || (zeroPoint->known.HasMemory() &&
                               std::ranges::all_of(Read<double>(zeroPoint->known), [](double x) { return x == 0; }));
  if (!isZero) steps = node.Minus(steps, Spread(node, zeroPoint));
  Value real = node.Times(steps, node.Cast(Spread(node, node.Input(1)), Float32));
  return node.Cast(real, node.GetType("output_dtype", TypeOf(node.Input(1))));
}

Result LowerNode(Node& node, const Lowering& lowering) {
  Model& model = node.GetScope().GetModel();
  const std::string_view name = lowering.name;
  if (name == "Cast" || name == "CastLike") return LowerCast(node, lowering);
  if (name == "BitCast") return LowerBitCast(node);
  if (name.ends_with("QuantizeLinear") && name != "DynamicQuantizeLinear") return LowerQuantize(node, lowering);
  if (name == "Constant" || name == "ConstantOfShape") {
    const Message tensor = Peek(node, "value").value_or(Message()).GetMessage(attribute_field::Tensor);
    const int64_t type = tensor.GetInt(tensor_field::Type);
    if (!IsNarrow(type)) return {lowering.lower(node), 0};
    node.Ignore("value");
    Value value = AddConstant(model, node, tensor);
    return {name == "Constant" ? value : node.Add(BroadcastDescriptor{}, node.Reshape(value, Shape()), node.Input()),
            type};
  }
  if (name.starts_with("QLinear") &&
      (NarrowTypeAt(node, 0) != 0 || NarrowTypeAt(node, 3) != 0 || NarrowTypeAt(node, 7) != 0))
    Node::Refuse("a product of 8-bit floats");

  // An operator that makes bfloat16 computes in float32, as all the others do.
  constexpr int64_t kBfloat16 = 16;
  std::optional<int64_t> type;
  for (const std::string_view attribute : {"dtype", "output_dtype", "output_datatype"}) {
    const int64_t asked = Peek(node, attribute).value_or(Message()).GetInt(attribute_field::Int);
    if (asked != 0) type = asked == kBfloat16 ? asked : 0;
    if (asked == kBfloat16) SetTypeAttribute(node, attribute, kFloat32);
  }
  if (name.ends_with("DequantizeLinear") && NarrowFloat::Of(NarrowTypeAt(node, 0)) != nullptr)
    return {DequantizeFloats(node), type};
  Value scaled = model.narrowTypes ? ScaleAfterwards(node, lowering) : nullptr;
  return {scaled != nullptr ? scaled : lowering.lower(node), type};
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
      Peek(node, attribute).value_or(Message()).GetMessage(attribute_field::Graph).GetMessages(field));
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
  Value value = AddConstant(model, Composer(body.network, name), tensor);
  value->name = name;
  return value;
}

Value LowerWithNarrowTypes(Node& node, const Lowering& lowering) {
  Model& model = node.GetScope().GetModel();
  const Values given = node.inputs;
  const Names passed = PortsOf(node, "body", graph_field::Inputs);
  for (size_t i = 0; i < passed.size(); ++i) Note(model, passed[i], NarrowTypeAt(node, i));
  const Result result = LowerNode(node, lowering);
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
