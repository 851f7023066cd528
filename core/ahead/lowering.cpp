#include "ahead/lowering.h"

#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft::ahead {
namespace {

/// 0, step, 2 * step and so on, along the first axis of the shape.
Value Multiples(const Builder& builder, const Shape& shape, int64_t step) {
  Ints values;
  for (int64_t i = 0; i < shape.front(); ++i) values.push_back(i * step);
  return builder.Constant(MakeTensor({.shape = shape, .type = DataType::Int32}, values));
}

/// As one Gather from the input's slices. Each coordinate first picks its offset from a table, which resolves a
/// negative one and refuses one out of range.
Value SpellOutGatherNd(const Builder& builder, const Layer& layer, const GatherNdDescriptor& gather) {
  const Shape& shape = ShapeOf(layer.GetSource(0));
  Value indices = layer.GetSource(1);
  if (TypeOf(indices) != DataType::Int32) indices = builder.Add(CastDescriptor{DataType::Int64}, {indices});
  const bool isAlongAxis = gather.indexing == Indexing::AlongAxis;
  const size_t first = ResolveAxis(gather.axis, shape.size());
  Shape places = ShapeOf(indices);
  const size_t count = isAlongAxis ? 1 : static_cast<size_t>(places.back());
  if (!isAlongAxis) places.back() = 1;
  const size_t end = isAlongAxis ? shape.size() : first + count;
  if (count == 0) return nullptr;

  Value offsets = nullptr;
  for (size_t axis = 0; axis < end; ++axis) {
    const int64_t stride = Volume(shape, axis + 1, end);
    Value term = nullptr;
    if (axis >= first && axis < first + count) {
      const auto at = static_cast<int64_t>(axis - first);
      Value own = isAlongAxis ? indices : builder.Add(SliceDescriptor{{at}, {at + 1}, {-1}}, {indices});
      term = builder.Add(GatherDescriptor{}, {Multiples(builder, {shape[axis]}, stride), own});
    } else {
      Shape along(places.size() - axis, 1);
      along.front() = places[axis];
      term = Multiples(builder, along, stride);
    }
    offsets = offsets != nullptr ? builder.Binary(BinaryOperation::Add, offsets, term) : term;
  }
  Value slices = builder.Reshape(layer.GetSource(0), {Volume(shape, 0, end), Volume(shape, end)});
  return builder.Reshape(builder.Add(GatherDescriptor{}, {slices, offsets}), ShapeOf(&layer.GetOutputSlot()));
}

/// Each round adds the totals so far to those twice as far along. Floats are summed as doubles, as CpuRef does.
Value SpellOutRunningSum(const Builder& builder, const Layer& layer, const CumulativeDescriptor& sum) {
  Value totals = layer.GetSource(0);
  const DataType type = TypeOf(totals);
  const int64_t length = ShapeOf(totals)[ResolveAxis(sum.axis, RankOf(totals))];
  const auto shifted = [&](int64_t distance) {
    const int64_t before = sum.reverse ? -distance : distance;
    return builder.Add(PadDescriptor{{before}, {-before}, {sum.axis}}, {totals});
  };
  if (IsFloat(type)) totals = builder.Add(CastDescriptor{DataType::Float64}, {totals});
  if (sum.exclusive) totals = shifted(1);
  for (int64_t distance = 1; distance < length; distance *= 2)
    totals = builder.Binary(BinaryOperation::Add, totals, shifted(distance));
  return builder.Add(CastDescriptor{type}, {totals});
}

Value SpellOut(const Builder& builder, Layer& layer) {
  const auto* gather = layer.GetDescriptor().If<GatherNdDescriptor>();
  const auto* sum = layer.GetDescriptor().If<CumulativeDescriptor>();
  if (gather == nullptr && (sum == nullptr || sum->operation != CumulativeOperation::Sum)) return nullptr;
  if (!HasFixedFields(layer) || Volume(ShapeOf(layer.GetSource(0))) <= 0 ||
      Volume(ShapeOf(&layer.GetOutputSlot())) <= 0)
    return nullptr;
  return gather != nullptr ? SpellOutGatherNd(builder, layer, *gather) : SpellOutRunningSum(builder, layer, *sum);
}

class SpellingOutBackend final : public Backend::Implementation {
 public:
  explicit SpellingOutBackend(std::shared_ptr<const Backend> cpu) : cpu_(std::move(cpu)) {}

  BackendId GetId() const override { return cpu_->GetId(); }
  void Lower(Network& network) const override {
    const size_t count = network.GetNumLayers();
    RewriteLayers(network, SpellOut);
    if (network.GetNumLayers() != count) {
      network.Sort();
      RemoveDeadLayers(network);
    }
    ImplementationOf(*cpu_).Lower(network);
  }
  std::vector<Layer*> Claim(Layer& first, const FreePosition& positionOf) const override {
    return ImplementationOf(*cpu_).Claim(first, positionOf);
  }
  std::unique_ptr<WorkloadFactory> CreateWorkloadFactory() const override {
    return ImplementationOf(*cpu_).CreateWorkloadFactory();
  }

 private:
  std::shared_ptr<const Backend> cpu_;
};

}  // namespace

std::shared_ptr<const Backend> WithoutCpuRef(std::shared_ptr<const Backend> cpu) {
  return std::make_shared<SpellingOutBackend>(std::move(cpu));
}

}  // namespace weft::ahead
