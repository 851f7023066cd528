#include "formats/onnx/exported_atan2.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weft::onnx {
namespace {

/// An input of the layer that yields a tensor, or null if that layer does something else.
Value OperandOf(Value value, const Descriptor& descriptor, size_t index = 0) {
  return value != nullptr && value->GetLayer().GetDescriptor() == descriptor ? value->GetLayer().GetSource(index)
                                                                             : nullptr;
}

/// Whether a value is this constant. The tolerance lets pi through when it has been rounded to float16.
bool IsNumber(Value value, double number) {
  return value != nullptr && std::abs(KnownScalar(value).value_or(NAN) - number) <= 4e-4 * number;
}

/// The x of `x OPERATION number`, or null.
Value Beside(Value value, const Descriptor& operation, double number) {
  return IsNumber(OperandOf(value, operation, 1), number) ? OperandOf(value, operation) : nullptr;
}

}  // namespace

Value RecognizeAtan2(const Node& node) {
  using enum BinaryOperation;
  using std::numbers::pi;
  Value angle = node.Input(2);
  Value slope = OperandOf(angle, ElementwiseUnaryDescriptor{UnaryOperation::Atan});
  Value y = OperandOf(slope, ElementwiseBinaryDescriptor{Div}, 0);
  Value x = OperandOf(slope, ElementwiseBinaryDescriptor{Div}, 1);
  const auto turned = [&](size_t index) { return OperandOf(node.Input(1), SelectDescriptor{}, index); };
  const bool isAtan2 = x != nullptr && Beside(node.Input(0), ComparisonDescriptor{ComparisonOperation::Less}, 0) == x &&
                       Beside(turned(0), ComparisonDescriptor{ComparisonOperation::Greater}, 0) == y &&
                       Beside(turned(1), ElementwiseBinaryDescriptor{Add}, pi) == angle &&
                       Beside(turned(2), ElementwiseBinaryDescriptor{Sub}, pi) == angle;
  if (!isAtan2) return nullptr;
  // A constant with more axes than the angle would have added some to it.
  const auto rankOf = [](Value value) { return value->GetTensorInfo().shape.size(); };
  return std::max(rankOf(node.Input(0)), rankOf(node.Input(1))) <= rankOf(angle) ? node.Binary(Atan2, y, x) : nullptr;
}

}  // namespace weft::onnx
