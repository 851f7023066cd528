#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/support/constant_folder.h"
#include "optimizer/support/open_sizes.h"
#include "optimizer/support/permuting.h"

namespace weft {
namespace {

/// The layers that read a product's result, and those whose elements reach one.
std::unordered_set<const Layer*> FindNearProducts(const Network& network) {
  std::unordered_set<const Layer*> found;
  const std::vector<Layer*> layers = network.GetLayers();
  for (const Layer* layer : std::views::reverse(layers)) {
    const bool passesOn = IsProduct(*layer) || layer->GetType() == LayerType::Attention ||
                          (found.contains(layer) && layer->GetType() != LayerType::Shape);
    for (const Producer source : SourcesOf(*layer)) {
      if (source.slot == nullptr) continue;
      if (passesOn) found.insert(&source.slot->GetLayer());
      if (IsProduct(source.slot->GetLayer())) found.insert(layer);
    }
  }
  return found;
}

/// Follows sizes from Shape layers to where they are used. Nothing is detached on the way, since a tensor that has lost
/// its readers may still be the one that a size is read from.
class ShapeSimplifier {
 public:
  explicit ShapeSimplifier(Network& network)
      : network_(&network), folder_(network), nearProducts_(FindNearProducts(network)) {}

  void Visit(Layer& layer) {
    if (sizes_.HasSymbols()) folder_.Fold(layer);
    if (IsDead(layer)) return;
    const Builder builder(*network_, layer);
    Ints target;
    if (sizes_.HasSymbols() && FollowSizes(builder, layer)) return;
    if (HasRanks(layer)) {
      if (layer.GetType() == LayerType::Reshape) target = SimplifyReshape(builder, layer);
      if (layer.GetType() == LayerType::Broadcast) target = SimplifyBroadcast(layer);
      if (IsElementwise(layer)) DropBroadcasts(layer);
    }
    RebuildSizeInputs(builder, layer);
    sizes_.Record(layer, target);
    if (layer.GetType() == LayerType::Input) NoteOrigins(&layer.GetOutputSlot());
    if (layer.GetType() != LayerType::Reshape) return;
    UnflattenProduct(layer);
    SplitBeforeTranspose(builder, layer);
  }

 private:
  struct Origin {
    Value tensor;
    int64_t axis;
  };

  void NoteOrigins(Value tensor) {
    int64_t axis = 0;
    for (const int64_t size : sizes_.Of(tensor)) origins_.try_emplace(size, tensor, axis++);
  }

  /// Real sizes, symbols and kUnknown.
  Ints ElementsOf(const OutputSlot& list) const {
    if (!MayHoldSizes(list.known)) return {};
    if (list.known.HasMemory()) return Read<int64_t>(list.known);
    const auto entry = elements_.find(&list);
    return entry != elements_.end() ? entry->second : Ints(list.known.info.ElementCount(), kUnknown);
  }

  /// PyTorch's expand() swaps each -1 in a shape for a 1, with an Equal and a Select.
  std::optional<Ints> Decide(const Layer& layer) const {
    const auto* comparison = layer.GetDescriptor().If<ComparisonDescriptor>();
    const bool isEqual = comparison != nullptr && comparison->operation == ComparisonOperation::Equal;
    const bool isSelect = layer.GetType() == LayerType::Select && ConstantOf(layer.GetSource(0)) != nullptr;
    if (!isEqual && !isSelect) return {};
    for (const Producer input : SourcesOf(layer)) {
      if (ShapeOf(input.slot) != ShapeOf(&layer.GetOutputSlot())) return {};
    }
    Ints a = ElementsOf(*layer.GetSource(isSelect ? 1 : 0));
    const Ints b = ElementsOf(*layer.GetSource(isSelect ? 2 : 1));
    if (a.empty()) return {};
    const Ints conditions = isSelect ? Read<int64_t>(layer.GetSource(0)->known) : Ints();
    for (size_t i = 0; i < a.size(); ++i) {
      const auto [low, high] = std::pair<int64_t, int64_t>(std::minmax(a[i], b[i]));
      if (isEqual && (!IsKnown({low, high}) || (IsSymbol(low) && (high >= 0 || IsSymbol(high))))) return {};
      if (isEqual) a[i] = low == high ? 1 : 0;
      if (isSelect && conditions[i] == 0) a[i] = b[i];
    }
    return a;
  }

  /// True if the layer yields a list of which every element is a real size or a symbol.
  bool FollowSizes(const Builder& builder, const Layer& layer) {
    if (layer.GetSource(0) == nullptr || !HasRanks(layer) || !HasFixedFields(layer)) return false;
    std::optional<Ints> elements = Decide(layer);
    if (layer.GetType() == LayerType::Shape) {
      NoteOrigins(layer.GetSource(0));
      elements = sizes_.Of(layer.GetSource(0));
    } else if (!elements && MayHoldSizes(layer.GetSource(0)->known)) {
      Operation operation(layer);
      elements = MoveSizes(operation, [&](const OutputSlot& source) { return ElementsOf(source); });
    }
    // A constant may hold a number that looks like a symbol.
    const auto isStray = [&](int64_t size) { return IsSymbol(size) && !origins_.contains(size); };
    if (!elements || std::ranges::any_of(*elements, isStray)) return false;
    OutputSlot& output = layer.GetOutputSlot();
    elements_[&output] = *elements;
    if (!IsKnown(*elements)) return false;
    if (std::ranges::none_of(*elements, IsSymbol)) {
      Redirect(output, builder.Constant(MakeTensor(output.GetTensorInfo(), *elements)));
    }
    return true;
  }

  /// Reads each size from the first tensor that has it, so that MergeDuplicates leaves one layer for it.
  void RebuildSizeInputs(const Builder& builder, Layer& layer) {
    for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
      const auto entry = elements_.find(layer.GetSource(i));
      if (entry == elements_.end() || !IsKnown(entry->second)) continue;
      const TensorInfo& info = entry->first->GetTensorInfo();
      Value list = ReadSizes(builder, entry->second);
      if (info.type != DataType::Int64) list = builder.Add(CastDescriptor{info.type}, {list});
      Reconnect(layer.GetInputSlot(i), info.shape.size() == 1 ? list : builder.Reshape(list, info.shape));
    }
  }

  Value ReadSizes(const Builder& builder, const Ints& sizes) const {
    Producers parts;
    for (const int64_t size : sizes)
      parts.emplace_back(IsSymbol(size) ? ReadSize(builder, size) : builder.List({size}));
    return parts.size() == 1 ? parts.front().slot : builder.Add(ConcatDescriptor{}, parts);
  }

  bool CanRead(const Ints& sizes) const {
    return std::ranges::all_of(sizes, [&](int64_t size) { return size >= 0 || origins_.contains(size); });
  }

  Value ReadSize(const Builder& builder, int64_t symbol) const {
    const Origin& origin = origins_.at(symbol);
    return builder.Add(GatherDescriptor{},
                       {builder.Add(ShapeDescriptor{}, {origin.tensor}), builder.List({origin.axis})});
  }

  static void SetFixedFields(Layer& layer, const Descriptor& descriptor) {
    layer.SetDescriptor(descriptor);
    Reconnect(layer.GetInputSlot(1), nullptr);
    InferOutputs(layer);
  }

  /// A size that the input has on the same axis becomes a 0, and one other may become a -1. Returns the target.
  Ints SimplifyReshape(const Builder& builder, Layer& layer) {
    const auto& original = layer.GetDescriptor().As<ReshapeDescriptor>();
    if (HasFixedFields(layer)) return original.shape;
    const Ints input = sizes_.Of(layer.GetSource(0));
    Ints target = ElementsOf(*layer.GetSource(1));
    ReshapeDescriptor reshape{.shape = target, .zeroCopiesInput = true};
    for (size_t axis = 0; axis < target.size(); ++axis) {
      if (target[axis] != kUnknown && !IsSymbol(target[axis])) continue;
      reshape.shape[axis] = axis < input.size() && input[axis] == target[axis] ? 0 : -1;
    }
    // A computed size of 0 copies the input's, which fits only if the tensor is empty for another reason too. That is
    // taken not to happen around products, where knowing the sizes is what lets attention be recognized.
    const auto openSizes = std::ranges::count_if(target, [](int64_t size) { return size <= 0; });
    if (original.zeroCopiesInput && openSizes > 1 && !nearProducts_.contains(&layer)) {
      Ints certain = target;
      bool mayCopy = false;
      for (size_t axis = 0; axis < std::min(target.size(), input.size()); ++axis) {
        if (reshape.shape[axis] == -1 && target[axis] != -1) {
          certain[axis] = kUnknown;
          mayCopy = true;
        }
      }
      if (mayCopy) return certain;
    }
    // As in reshape(batch, height, width, -1), where only this tells the number of channels.
    const auto rest = static_cast<size_t>(std::ranges::find(target, -1) - target.begin());
    if (rest < target.size() && std::ranges::count(reshape.shape, -1) > 1) {
      const Ints derived = sizes_.DeriveReshape(input, target, original.zeroCopiesInput);
      if (derived[rest] > 0) {
        reshape.shape[rest] = target[rest] = derived[rest];
        if (CanRead(target)) Reconnect(layer.GetInputSlot(1), ReadSizes(builder, target));
        InferOutputs(layer);
      }
    }
    const bool hasRealZero = !original.zeroCopiesInput && std::ranges::count(target, 0) > 0;
    if (!target.empty() && !hasRealZero && std::ranges::count(reshape.shape, -1) <= 1) SetFixedFields(layer, reshape);
    return target;
  }

  /// A size that the input has already becomes a 1. Returns the target.
  Ints SimplifyBroadcast(Layer& layer) {
    const Ints input = sizes_.Of(layer.GetSource(0));
    Ints target =
        HasFixedFields(layer) ? layer.GetDescriptor().As<BroadcastDescriptor>().shape : ElementsOf(*layer.GetSource(1));
    target.resize(HasFixedFields(layer) ? target.size() : layer.GetSource(1)->GetTensorInfo().ElementCount(), kUnknown);
    for (ptrdiff_t back = 1; back <= std::min(std::ssize(input), std::ssize(target)); ++back) {
      if (target.end()[-back] == input.end()[-back]) target.end()[-back] = 1;
    }
    if (std::ranges::all_of(target, [](int64_t size) { return size >= 0; }))
      SetFixedFields(layer, BroadcastDescriptor{target});
    return target;
  }

  /// An element-wise layer broadcasts by itself, if another of its inputs has the size.
  void DropBroadcasts(Layer& layer) {
    const auto resultSizes = [&](const Producers& inputs) {
      Ints sizes;
      for (const Producer input : inputs) sizes = sizes_.Broadcast(sizes, sizes_.Of(input.slot));
      return sizes;
    };
    for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
      const Layer& broadcast = layer.GetSource(i)->GetLayer();
      if (broadcast.GetType() != LayerType::Broadcast || !HasRanks(broadcast)) continue;
      Producers inputs = SourcesOf(layer);
      const Ints before = resultSizes(inputs);
      inputs[i] = broadcast.GetSource(0);
      if (resultSizes(inputs) == before) Reconnect(layer.GetInputSlot(i), inputs[i].slot);
    }
  }

  /// Exporters that need a matrix for Gemm flatten the leading axes, and restore them after it.
  void UnflattenProduct(const Layer& restore) {
    Value product = restore.GetSource(0);
    const auto* flags = MadeBy<MatMulDescriptor>(product);
    if (flags == nullptr || flags->transposeA || RankOf(product) != 2 || OnlyReaderOf(*product) == nullptr) return;
    Producers inputs = SourcesOf(product->GetLayer());
    Value flat = inputs[0].slot;
    if (MadeBy<ReshapeDescriptor>(flat) == nullptr || RankOf(flat) != 2 || RankOf(inputs[1].slot) != 2) return;
    if (inputs[2].slot != nullptr && RankOf(inputs[2].slot) > 1) return;
    inputs[0] = OperandOf(flat);
    Ints sizes = sizes_.Of(inputs[0].slot);
    if (sizes.empty() || sizes.back() != ShapeOf(flat).back()) return;
    sizes.back() = ShapeOf(product).back();
    if (sizes != sizes_.Of(&restore.GetOutputSlot())) return;
    Layer& whole = Builder(*network_, product->GetLayer()).AddLayer(*flags, inputs);
    sizes_.Record(whole, {});
    Redirect(restore.GetOutputSlot(), &whole.GetOutputSlot());
  }

  /// For a Reshape that splits an axis into open ones. CancelTransposes couldn't get a Transpose past it.
  void SplitBeforeTranspose(const Builder& builder, const Layer& split) {
    Value input = split.GetSource(0);
    if (HasFixedFields(split) || !HasRanks(split) || !IsTranspose(input->GetLayer())) return;
    for (const InputSlot* reader : input->GetConnections()) {
      if (&reader->GetLayer() != &split && reader->GetLayer().GetType() != LayerType::Shape) return;
    }
    const Transposed transposed = Transposed::Of(input);
    NoteOrigins(transposed.source);
    const Ints from = sizes_.Of(input);
    const Ints to = sizes_.Of(&split.GetOutputSlot());
    const auto axis = std::ranges::mismatch(from, to).in1;
    if (to.size() <= from.size() || axis == from.end() || !CanRead(to)) return;
    if (!std::equal(axis + 1, from.end(), to.end() - (from.end() - axis - 1))) return;
    const Ints after = Spliced(transposed.permutation, transposed.permutation.begin()[axis - from.begin()],
                               std::ssize(to) - std::ssize(from) + 1);
    const Ints target = Permuted(to, InvertPermutation(after));
    Layer& reshape = builder.AddLayer(ReshapeDescriptor{}, {transposed.source, ReadSizes(builder, target)});
    sizes_.Record(reshape, target);
    Layer& transpose = builder.For(input->GetLayer()).AddLayer(TransposeDescriptor{after}, {&reshape});
    sizes_.Record(transpose, {});
    Redirect(split.GetOutputSlot(), &transpose.GetOutputSlot());
  }

  Network* network_;
  ConstantFolder folder_;
  std::unordered_set<const Layer*> nearProducts_;
  OpenSizes sizes_;
  /// The elements of each tensor that is a list of sizes.
  std::unordered_map<const OutputSlot*, Ints> elements_;
  std::unordered_map<int64_t, Origin> origins_;
};

}  // namespace

void SimplifyShapes(Network& network) {
  ShapeSimplifier simplifier(network);
  for (Layer* layer : network.GetLayers()) simplifier.Visit(*layer);
}

}  // namespace weft
