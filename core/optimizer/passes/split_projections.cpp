#include <algorithm>

#include "graph/operation.h"
#include "optimizer/passes.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

/// Whether the layer keeps some positions along the axes from `first` on, and does nothing else.
bool PicksColumns(const Layer& layer, size_t first) {
  if (!HasRanks(layer) || !HasFixedFields(layer)) return false;
  const Descriptor& descriptor = layer.GetDescriptor();
  const size_t rank = RankOf(layer.GetSource(0));
  const auto isColumn = [&](int64_t axis) { return ResolveAxis(axis, rank) >= first; };
  if (const auto* split = descriptor.If<SplitDescriptor>()) return isColumn(split->axis);
  if (const auto* slice = descriptor.If<SliceDescriptor>())
    return !slice->axes.empty() && std::ranges::all_of(slice->axes, isColumn);
  const auto* gather = descriptor.If<GatherDescriptor>();
  return gather != nullptr && isColumn(gather->axis) && ConstantOf(layer.GetSource(1)) != nullptr;
}

/// Runs such a layer on the numbers of the columns, to learn which it keeps for each output.
std::vector<Tensor> PickFromNumbers(const Layer& layer, Shape shape, size_t first) {
  std::fill_n(shape.begin(), first, 1);
  const Tensor numbers =
      MakeTensor({.shape = shape, .type = DataType::Int64}, AllAxes(static_cast<size_t>(Volume(shape))));
  std::vector<Tensor> picked(layer.GetNumOutputSlots());
  Operation operation(layer);
  operation.inputs[0] = &numbers;
  for (size_t i = 0; i < picked.size(); ++i) operation.outputs[i] = &picked[i];
  operation.Infer();
  operation.Evaluate();
  return picked;
}

/// The product's result, or the view of it that cuts its columns into several axes.
Value ColumnsOf(const Layer& product) {
  Value result = &product.GetOutputSlot();
  const Layer* view = OnlyReaderOf(*result);
  if (view == nullptr || !IsView(*view)) return result;
  const auto from = ViewAlgebra({result, &view->GetOutputSlot()}).StandIn(result);
  const auto to = ViewAlgebra::After(*view, from);
  const bool keepsRows = to && to->size() >= from->size() && std::equal(from->begin(), from->end() - 1, to->begin());
  return keepsRows ? &view->GetOutputSlot() : result;
}

Value AddProductOf(const Builder& builder, const Layer& product, const Tensor& columns, size_t first) {
  const auto& flags = product.GetDescriptor().As<MatMulDescriptor>();
  const Ints picked = Read<int64_t>(columns);
  const bool isOneRun =
      std::ranges::adjacent_find(picked, [](int64_t a, int64_t b) { return b != a + 1; }) == picked.end();
  const auto pick = [&](size_t input, int64_t axis) -> Value {
    Value whole = product.GetSource(input);
    if (whole == nullptr) return nullptr;
    if (isOneRun) return AddFolded(builder, SliceDescriptor{{picked.front()}, {picked.back() + 1}, {axis}}, {whole});
    return AddFolded(builder, GatherDescriptor{axis}, {whole, builder.List(picked)});
  };
  Value part = builder.Add(flags, {product.GetSource(0), pick(1, flags.transposeB ? 0 : 1), pick(2, -1)});
  ReshapeDescriptor reshape{.shape = columns.info.shape, .zeroCopiesInput = true};
  std::fill_n(reshape.shape.begin(), first, 0);
  return reshape.shape.size() == first + 1 ? part : builder.Add(reshape, {part});
}

Value Split(const Builder& builder, Layer& product) {
  if (product.GetType() != LayerType::MatMul || RankOf(product.GetSource(0)) < 2) return nullptr;
  Value weights = product.GetSource(1);
  Value bias = product.GetSource(2);
  const int64_t width = ShapeOf(&product.GetOutputSlot()).back();
  if (ConstantOf(weights) == nullptr || RankOf(weights) != 2) return nullptr;
  if (bias != nullptr && (ConstantOf(bias) == nullptr || RankOf(bias) == 0 || ShapeOf(bias).back() != width))
    return nullptr;

  const size_t first = RankOf(&product.GetOutputSlot()) - 1;
  Value columns = ColumnsOf(product);
  std::vector<std::pair<Value, Tensor>> parts;
  int64_t total = 0;
  for (const InputSlot* input : columns->GetConnections()) {
    const Layer& reader = input->GetLayer();
    if (input->GetIndex() != 0 || !PicksColumns(reader, first)) return nullptr;
    size_t output = 0;
    for (const Tensor& picked : PickFromNumbers(reader, ShapeOf(columns), first)) {
      // A narrower product would leave most of each vector unused.
      constexpr int64_t kLeastColumns = 16;
      total += Volume(picked.info.shape);
      if (Volume(picked.info.shape) < kLeastColumns || total > width) return nullptr;
      parts.emplace_back(&reader.GetOutputSlot(output++), picked);
    }
  }
  std::erase_if(parts, [](const auto& part) { return part.first->GetConnections().empty(); });
  for (const auto& [tensor, picked] : parts) Replace(*tensor, AddProductOf(builder, product, picked, first));
  return nullptr;
}

}  // namespace

void SplitProjections(Network& network) { RewriteLayers(network, Split); }

}  // namespace weft
