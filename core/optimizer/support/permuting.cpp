#include "optimizer/support/permuting.h"

#include <algorithm>

#include "graph/operation.h"
#include "layers/transpose.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

Ints WithoutUnitAxes(Ints axes, const Shape& shape) {
  std::erase_if(axes, [&](int64_t axis) { return shape[static_cast<size_t>(axis)] == 1; });
  return axes;
}

/// For a tensor of shape `source` that is transposed and then viewed as `target`: the order of the target's axes in a
/// view of the source itself. Nothing if the view joins axes that are not neighbours in the source.
std::optional<Ints> OrderInSource(const Shape& source, const Ints& permutation, const Shape& target) {
  const Ints sourceAxes = WithoutUnitAxes(AllAxes(source.size()), source);
  const Ints from = WithoutUnitAxes(permutation, source);
  const Ints to = WithoutUnitAxes(AllAxes(target.size()), target);
  // Each run of axes that the view regroups is listed under its first axis in the source.
  std::vector<Ints> runs(source.size());
  for (size_t i = 0, j = 0; i < from.size();) {
    Ints& run = runs[static_cast<size_t>(from[i])];
    auto next = std::ranges::find(sourceAxes, from[i]);
    for (int64_t read = 1, written = 1; read == 1 || read != written;) {
      if (read > written) {
        written *= target[static_cast<size_t>(run.emplace_back(to[j++]))];
      } else if (next != sourceAxes.end() && *next == from[i]) {
        ++next;
        read *= source[static_cast<size_t>(from[i++])];
      } else {
        return {};
      }
    }
  }
  Ints order;
  for (const Ints& run : runs) order.insert(order.end(), run.begin(), run.end());
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    if (target[static_cast<size_t>(axis)] == 1)
      order.insert(order.begin() + std::min<int64_t>(axis, std::ssize(order)), axis);
  }
  return order;
}

std::vector<Transposed> PushThroughView(const Builder& builder, const Layer& view, const Ints& permutation) {
  Value source = Transposed::Of(view.GetSource(0)).source;
  ViewAlgebra algebra({source, &view.GetOutputSlot()});
  const std::optional<Shape> from = algebra.StandIn(source);
  const std::optional<Shape> to = from ? ViewAlgebra::After(view, Permuted(*from, permutation)) : std::nullopt;
  const std::optional<Ints> order = to ? OrderInSource(*from, permutation, *to) : std::nullopt;
  Value viewed = order ? algebra.AddView(builder, source, *from, Permuted(*to, *order)) : nullptr;
  if (viewed == nullptr) return {};
  return {{viewed, InvertPermutation(*order)}};
}

/// Rewrites the field `axis` or `axes` in terms of the source, and returns it. Nothing if an input supplies it.
std::optional<Ints> PermuteAxes(Descriptor& descriptor, const Layer& layer, const Ints& permutation) {
  size_t listLength = permutation.size();
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
    const std::string_view name = SignatureOf(layer.GetType()).At(i).name;
    const OutputSlot* source = layer.GetSource(i);
    if (source != nullptr &&
        (name == "axes" || name == "axis" || (name == "starts" && !source->GetTensorInfo().IsFixed())))
      return {};
    if (name == "starts")
      listLength =
          source != nullptr ? source->GetTensorInfo().ElementCount() : descriptor.As<SliceDescriptor>().starts.size();
  }
  const auto permute = [&](int64_t axis) { return permutation[ResolveAxis(axis, permutation.size())]; };
  for (const Field& field : descriptor.Fields()) {
    if (field.name == "axis") {
      int64_t& axis = *std::get<int64_t*>(field.value);
      return Ints{axis = permute(axis)};
    }
    if (field.name == "axes") {
      Ints& axes = *std::get<Ints*>(field.value);
      if (axes.empty()) axes = AllAxes(listLength);
      std::ranges::transform(axes, axes.begin(), permute);
      return axes;
    }
  }
  return Ints();
}

Value Untranspose(const Builder& builder, Value input, const Ints& permutation) {
  if (Volume(ShapeOf(input)) == 1 && RankOf(input) < permutation.size()) return input;
  if (RankOf(input) < permutation.size()) {
    input = AddFolded(builder, UnsqueezeDescriptor{AllAxes(permutation.size() - RankOf(input))}, {input});
  }
  return Transposed::Of(input).Then(InvertPermutation(permutation)).Build(builder);
}

}  // namespace

Ints Spliced(const Ints& permutation, int64_t axis, int64_t count) {
  Ints spliced;
  for (const int64_t each : permutation) {
    if (each != axis) spliced.push_back(each < axis ? each : each + count - 1);
    for (int64_t i = 0; each == axis && i < count; ++i) spliced.push_back(axis + i);
  }
  return spliced;
}

bool IsTranspose(const Layer& layer) {
  return (layer.GetType() == LayerType::Transpose || layer.GetType() == LayerType::Permute) && HasRanks(layer);
}

Transposed Transposed::Of(Value tensor) {
  if (!IsTranspose(tensor->GetLayer())) return {tensor, AllAxes(RankOf(tensor))};
  return {OperandOf(tensor), PermutationOf(tensor->GetLayer().GetDescriptor(), RankOf(tensor))};
}

bool Transposed::IsIdentity() const { return std::ranges::is_sorted(permutation); }

bool Transposed::IsFree() const { return std::ranges::is_sorted(WithoutUnitAxes(permutation, ShapeOf(source))); }

Value Transposed::Build(const Builder& builder) const {
  return IsIdentity() ? source : AddFolded(builder, TransposeDescriptor{permutation}, {source});
}

bool LetsTransposesThrough(const Layer& layer) {
  using enum LayerType;
  constexpr LayerType kWithAxes[] = {Concat, Cumulative, Gather, Pad, Reduce, Resize, Slice, Softmax, Split, TopK};
  return (IsElementwise(layer) || ChangesRepresentation(layer) || IsView(layer) ||
          std::ranges::count(kWithAxes, layer.GetType()) > 0) &&
         HasRanks(layer);
}

size_t CountLaidOutInputs(const Layer& layer) {
  return IsElementwise(layer) || layer.GetType() == LayerType::Concat ? layer.GetNumInputSlots() : 1;
}

std::vector<Transposed> PushThrough(const Builder& builder, const Layer& layer, const Ints& permutation) {
  if (IsView(layer)) return PushThroughView(builder, layer, permutation);
  Descriptor descriptor = layer.GetDescriptor();
  std::optional<Ints> axes = IsElementwise(layer) ? Ints() : PermuteAxes(descriptor, layer, permutation);
  if (!axes) return {};
  Ints after = permutation;
  if (layer.GetType() == LayerType::Gather)
    after = Spliced(after, axes->front(), std::ssize(ShapeOf(layer.GetSource(1))));
  if (const auto* reduce = descriptor.If<ReduceDescriptor>(); reduce != nullptr && !reduce->keepDims) {
    for (int64_t axis = std::ssize(permutation); axis-- > 0;) {
      if (std::ranges::count(*axes, axis) > 0) after = Spliced(after, axis, 0);
    }
  }
  Producers inputs = SourcesOf(layer);
  for (size_t i = 0; i < CountLaidOutInputs(layer); ++i) inputs[i] = Untranspose(builder, inputs[i].slot, permutation);
  for (size_t i = 1; ChangesRepresentation(layer) && i < inputs.size(); ++i) {
    if (inputs[i].slot != nullptr) inputs[i] = Untranspose(builder, inputs[i].slot, permutation);
  }
  std::vector<Transposed> outputs;
  for (Value output : OutputsOf(builder.AddLayer(descriptor, inputs))) outputs.push_back({output, after});
  return outputs;
}

// The same as pushing the inverse Transpose through the inverse view.
Value TransposeBeforeView(const Builder& builder, const Layer& view, const Ints& permutation) {
  Value input = view.GetSource(0);
  ViewAlgebra algebra({input, &view.GetOutputSlot()});
  const std::optional<Shape> from = algebra.StandIn(input);
  const std::optional<Shape> viewed = ViewAlgebra::After(view, from);
  if (!viewed) return nullptr;
  const Shape result = Permuted(*viewed, permutation);
  const std::optional<Ints> order = OrderInSource(result, InvertPermutation(permutation), *from);
  if (!order) return nullptr;
  return algebra.AddView(builder, Transposed::Of(input).Then(*order).Build(builder), Permuted(*from, *order), result);
}

}  // namespace weft
