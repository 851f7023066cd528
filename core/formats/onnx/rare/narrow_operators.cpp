#include "formats/onnx/rare/narrow_operators.h"

#include <algorithm>
#include <array>

#include "formats/onnx/quantizing.h"
#include "formats/onnx/rare/narrow_constants.h"
#include "formats/onnx/rare/narrow_types.h"
#include "formats/onnx/tensors.h"

namespace weft::onnx {
namespace {

using enum DataType;

constexpr int64_t kFloat32 = 1;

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

Lowered LowerCast(Node& node, const Lowering& lowering) {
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
  if (format == nullptr) return {CastToPacked(node, x, PackingOf(to).value_or(Packing{})), to};
  Value weights = RoundWeights(node, *format, saturates);
  return {weights != nullptr ? weights : format->Round(node, x, saturates, rounding), to};
}

Lowered LowerBitCast(Node& node) {
  const int64_t from = NarrowTypeAt(node, 0);
  const int64_t to = node.GetInt("to");
  const NarrowFloat* source = NarrowFloat::Of(from);
  const NarrowFloat* target = NarrowFloat::Of(to);
  if (PackingOf(from) || PackingOf(to) || (source != nullptr && source->bits < 8) ||
      (target != nullptr && target->bits < 8))
    Node::Refuse("a type of under 8 bits");
  Value bits = node.Add(BitCastDescriptor{target != nullptr ? target->CodeType() : ToDataType(to)},
                        source != nullptr ? source->Encode(node, node.Input()) : node.Input());
  return target != nullptr ? Lowered{target->Decode(node, bits), to} : Lowered{bits, 0};
}

/// One that may be other than 0.
bool HasZeroPoint(const Node& node) {
  Value zeroPoint = node.OptionalInput(2);
  if (zeroPoint == nullptr) return false;
  return !zeroPoint->known.HasMemory() ||
         std::ranges::any_of(Read<double>(zeroPoint->known), [](double x) { return x != 0; });
}

Lowered LowerQuantize(Node& node, const Lowering& lowering) {
  const int64_t asked = node.GetInt("output_dtype", 0);
  const int64_t to = asked != 0 ? asked : NarrowTypeAt(node, 2);
  const NarrowFloat* format = NarrowFloat::Of(to);
  if (format == nullptr) {
    if (PackingOf(to)) SetTypeAttribute(node, "output_dtype", to);
    return {lowering.lower(node), PackingOf(to) ? to : 0};
  }
  const DataType precision = node.GetType("precision", TypeOf(node.Input(1)) == Float16 ? Float16 : Float32);
  const bool saturates = node.GetFlag("saturate", true);
  if (!HasZeroPoint(node) && node.GetInt("block_size", 0) <= 0) {
    if (Value weights = RoundWeights(node, *format, saturates, node.Input(1), node.GetInt("axis", 1)))
      return {weights, to};
  }
  Value steps = node.Over(node.Cast(node.Input(), precision), node.Cast(Spread(node, node.Input(1)), precision));
  steps = node.Cast(steps, Float32);
  // Even a zero point of 0 takes the sign off a zero.
  if (node.OptionalInput(2) != nullptr) steps = node.Plus(steps, node.Cast(Spread(node, node.Input(2)), Float32));
  return {format->Round(node, steps, saturates), to};
}

Value DequantizeFloats(Node& node) {
  Value steps = node.Input();
  if (HasZeroPoint(node)) steps = node.Minus(steps, Spread(node, node.Input(2)));
  Value real = node.Times(steps, node.Cast(Spread(node, node.Input(1)), Float32));
  return node.Cast(real, node.GetType("output_dtype", TypeOf(node.Input(1))));
}

}  // namespace

Lowered LowerOnNarrowTypes(Node& node, const Lowering& lowering) {
  Model& model = node.GetScope().GetModel();
  const std::string_view name = lowering.name;
  if (name == "Cast" || name == "CastLike") return LowerCast(node, lowering);
  if (name == "BitCast") return LowerBitCast(node);
  if (name.ends_with("QuantizeLinear") && name != "DynamicQuantizeLinear") return LowerQuantize(node, lowering);
  if (name == "Constant" || name == "ConstantOfShape") {
    const Message tensor = PeekAt(node, "value").value_or(Message()).GetMessage(attribute_field::Tensor);
    const int64_t type = tensor.GetInt(tensor_field::Type);
    if (!IsNarrow(type)) return {lowering.lower(node), 0};
    node.Ignore("value");
    Value value = AddNarrowConstant(model, node, tensor);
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
    const int64_t asked = PeekAt(node, attribute).value_or(Message()).GetInt(attribute_field::Int);
    if (asked != 0) type = asked == kBfloat16 ? asked : 0;
    if (asked == kBfloat16) SetTypeAttribute(node, attribute, kFloat32);
  }
  if (name.ends_with("DequantizeLinear") && NarrowFloat::Of(NarrowTypeAt(node, 0)) != nullptr)
    return {DequantizeFloats(node), type};
  Value scaled = model.narrowTypes ? ScaleAfterwards(node, lowering) : nullptr;
  return {scaled != nullptr ? scaled : lowering.lower(node), type};
}

}  // namespace weft::onnx
