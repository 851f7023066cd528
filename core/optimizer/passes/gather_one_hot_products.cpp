#include <algorithm>

#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// The bool tensor that is turned into 1s and 0s, or null.
Value FlagsOf(Value numbers) {
  const LayerType type = numbers->GetLayer().GetType();
  const bool selects =
      type == LayerType::Select && ScalarOf(OperandOf(numbers, 1)) == 1 && ScalarOf(OperandOf(numbers, 2)) == 0;
  if (!selects && type != LayerType::Cast) return nullptr;
  return RankOf(OperandOf(numbers)) == RankOf(numbers) ? OperandOf(numbers) : nullptr;
}

/// Whether it is 0, 1, ..., count - 1 along its last axis, and has no other.
bool CountsUpTo(Value classes, int64_t count) {
  return ConstantOf(classes) != nullptr && RankOf(classes) > 0 && ShapeOf(classes).back() == count &&
         Read<int64_t>(classes->known) == AllAxes(static_cast<size_t>(count));
}

Value Recognize(const Builder& builder, Layer& layer) {
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  if (flags == nullptr || flags->transposeA) return nullptr;
  Value table = layer.GetSource(1);
  Value isHot = FlagsOf(layer.GetSource(0));
  if (isHot == nullptr || ConstantOf(table) == nullptr || RankOf(table) != 2) return nullptr;
  if (isHot->GetLayer().GetDescriptor() != ComparisonDescriptor{ComparisonOperation::Equal}) return nullptr;
  const int64_t count = ShapeOf(table)[flags->transposeB ? 1 : 0];
  const size_t side = ConstantOf(OperandOf(isHot, 0)) != nullptr ? 1 : 0;
  Value ids = OperandOf(isHot, side);
  const DataType type = TypeOf(ids);
  if ((type != DataType::Int32 && type != DataType::Int64) || !CountsUpTo(OperandOf(isHot, 1 - side), count) ||
      RankOf(ids) != RankOf(isHot) || ShapeOf(ids).back() != 1) {
    return nullptr;
  }
  // An id out of range becomes -1 or `count`, and either names a last row of zeros.
  ids = builder.Binary(BinaryOperation::Maximum, builder.Add(SqueezeDescriptor{{-1}}, {ids}), builder.Scalar(-1, type));
  ids = builder.Binary(BinaryOperation::Minimum, ids, builder.Scalar(static_cast<double>(count), type));
  if (flags->transposeB) table = AddFolded(builder, TransposeDescriptor{}, {table});
  table = AddFolded(builder, PadDescriptor{.after = {1, 0}}, {table});
  Value rows = builder.Add(GatherDescriptor{}, {table, ids});
  return layer.GetSource(2) != nullptr ? builder.Binary(BinaryOperation::Add, rows, layer.GetSource(2)) : rows;
}

/// What is done to each element of the rows is done to the table, if that is the smaller.
Value ApplyToTable(const Builder& builder, const Layer& layer) {
  Producers inputs = SourcesOf(layer);
  const auto rows = std::ranges::find_if(inputs, [](Producer input) { return ConstantOf(input.slot) == nullptr; });
  if (rows == inputs.end() || OnlyReaderOf(*rows->slot) == nullptr) return nullptr;
  const Layer& gather = rows->slot->GetLayer();
  Value table = gather.GetSource(0);
  if (gather.GetDescriptor() != GatherDescriptor{} || ConstantOf(table) == nullptr || RankOf(table) != 2)
    return nullptr;
  Shape count = ShapeOf(gather.GetSource(1));
  std::erase(count, kOpen);
  if (Volume(count) < ShapeOf(table).front() || ShapeOf(rows->slot) != ShapeOf(&layer.GetOutputSlot())) return nullptr;
  for (const Producer& input : inputs) {
    if (&input == &*rows) continue;
    if (ConstantOf(input.slot) == nullptr || !IsFloat(TypeOf(input.slot))) return nullptr;
    if (RankOf(input.slot) > 0 && Volume(ShapeOf(input.slot)) != ShapeOf(input.slot).back()) return nullptr;
  }
  *rows = table;
  const Shape shape = ShapeOf(table);
  table = AddFolded(builder, ReshapeDescriptor{shape}, {AddFolded(builder, layer.GetDescriptor(), inputs)});
  return builder.For(gather).Add(GatherDescriptor{}, {table, gather.GetSource(1)});
}

}  // namespace

void GatherOneHotProducts(Network& network) {
  RewriteLayers(network, [](const Builder& builder, Layer& layer) {
    return IsElementwise(layer) && IsFloat(TypeOf(&layer.GetOutputSlot())) ? ApplyToTable(builder, layer)
                                                                           : Recognize(builder, layer);
  });
}

}  // namespace weft
