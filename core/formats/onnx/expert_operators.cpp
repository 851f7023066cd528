// A mixture of experts. Each token is listed once for each expert that it chooses, and the list is sorted by expert.
// An expert's products then get one run of rows, which is empty if no token chose it.
#include "formats/onnx/experts.h"
#include "formats/onnx/scope.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// Which inputs belong to one of the products. Only QMoE has the last two.
struct Slots {
  size_t weights;
  size_t bias;
  size_t scales = 0;
  size_t zeroPoints = 0;
};

/// The weights, scales and zero points of every expert, as BlockMatMul takes them behind one more axis.
Values StackBlocks(Node& node, const Slots& slots, BlockMatMulDescriptor& product, int64_t experts, int64_t depth) {
  const int64_t bits = node.GetInt("expert_weight_bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) Node::Refuse(Text("a weight of ", bits, " bits"));
  Value scales = node.Input(slots.scales);
  const int64_t blocks = RankOf(scales) == 3 ? SizeAt(scales, 2) : 1;
  Require(blocks > 0 && depth % blocks == 0, "the scales, ", scales->GetTensorInfo(), ", don't fit ", depth,
          " features");
  product = {.bits = bits, .blockSize = depth / blocks, .roundsInput = node.GetInt("accuracy_level", 0) == 4};
  Value weights = node.Reshape(node.Input(slots.weights), Shape{experts, -1, blocks, product.blockSize * bits / 8});
  const Shape perBlock = {experts, SizeAt(weights, 1), blocks};
  Value zeroPoints = node.OptionalInput(slots.zeroPoints);
  if (zeroPoints != nullptr) {
    zeroPoints = node.Slice(Unpack(node, zeroPoints, {bits, false}, Uint8), -1, 0,
                            RankOf(zeroPoints) == 3 ? blocks : perBlock[1]);
    zeroPoints = node.Reshape(zeroPoints, perBlock);
  }
  return {weights, node.Reshape(scales, perBlock), zeroPoints};
}

/// Multiplies each run of rows by its own expert's weights.
Value MultiplyRuns(Node& node, Value rows, Value runLengths, const Slots& slots) {
  const int64_t experts = SizeAt(runLengths, 0);
  const int64_t depth = SizeAt(rows, 1);
  BlockMatMulDescriptor blockProduct;
  Values stacks = slots.scales != 0 ? StackBlocks(node, slots, blockProduct, experts, depth)
                                    : Values{node.Reshape(node.Input(slots.weights), Shape{experts, -1, depth})};
  stacks.push_back(node.OptionalInput(slots.bias));

  const SplitDescriptor byExpert{.axis = 0, .count = experts};
  const Values runs = OutputsOf(node.AddLayer(byExpert, {rows, runLengths}));
  Producers results;
  for (Value run : runs) {
    Producers inputs = {run};
    for (Value stack : stacks) {
      Value own = stack != nullptr ? node.Gather(stack, results.size()) : nullptr;
      inputs.emplace_back(own != nullptr && IsFloat(TypeOf(own)) ? node.Cast(own, Float32) : own);
    }
    results.emplace_back(
        node.Add(slots.scales != 0 ? Descriptor(blockProduct) : MatMulDescriptor{.transposeB = true}, inputs));
  }
  return node.Add(ConcatDescriptor{0}, results);
}

/// `linear` is the result of the third product, or null.
Value Activate(Node& node, Value gate, Value linear) {
  using enum ActivationFunction;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr ActivationFunction kFunctions[] = {Relu, GeluTanh, Silu, Linear};
  const size_t choice = node.GetChoice("activation_type", "relu, gelu, silu, identity, swiglu");
  const bool isInterleaved = node.GetInt("swiglu_fusion", 0) != 2;
  const double limit = node.GetReal("swiglu_limit", kInfinity);
  const double alpha = node.GetReal("activation_alpha", 1);
  const double beta = node.GetReal("activation_beta", 0);
  if (choice < std::size(kFunctions)) {
    gate = node.Activate(kFunctions[choice], gate);
    return linear != nullptr ? node.Times(gate, linear) : gate;
  }
  if (linear == nullptr) {
    const int64_t half = SizeAt(gate, 1) / 2;
    linear = isInterleaved ? node.Slice(gate, 1, 1, Node::kEnd, 2) : node.Slice(gate, 1, half, Node::kEnd);
    gate = isInterleaved ? node.Slice(gate, 1, 0, Node::kEnd, 2) : node.Slice(gate, 1, 0, half);
  }
  gate = node.Clamp(gate, -kInfinity, limit);
  return node.Times(node.Times(gate, node.Activate(Sigmoid, node.Times(gate, alpha))),
                    node.Plus(node.Clamp(linear, -limit, limit), beta));
}

Value MixExperts(Node& node, const std::array<Slots, 3>& slots, bool isNormalized) {
  if (node.GetFlag("use_sparse_mixer")) Node::Refuse("use_sparse_mixer");
  const int64_t experts = SizeAt(node.Input(2), 0);
  const int64_t features = SizeAt(node.Input(), -1);
  const int64_t chosen = node.GetInt("k", 1);
  Require(chosen > 0 && chosen <= experts && features > 0 && node.Input(2)->GetTensorInfo().IsFixed(),
          "k must be from 1 to the number of experts, and the weights and the input's last axis have fixed sizes");

  // Of equal scores, onnxruntime takes the last expert.
  Value scores = node.Reverse(node.Reshape(node.Cast(node.Input(1), Float32), Shape{-1, experts}), 1);
  const Values best =
      OutputsOf(node.AddLayer(TopKDescriptor{chosen}, {isNormalized ? scores : node.Add(SoftmaxDescriptor{}, scores)}));
  Value shares = isNormalized ? node.Add(SoftmaxDescriptor{}, best[0]) : best[0];
  Value choices = node.Reshape(node.Minus(experts - 1, best[1]), Shape{-1});
  Value runLengths = CountChoices(node, choices, experts);
  Value order = OrderOf(node, choices);

  Value rows =
      node.Gather(node.Reshape(node.Cast(node.Input(), Float32), Shape{-1, features}), node.Over(order, chosen));
  Value linear =
      node.OptionalInput(slots[2].weights) != nullptr ? MultiplyRuns(node, rows, runLengths, slots[2]) : nullptr;
  rows =
      MultiplyRuns(node, Activate(node, MultiplyRuns(node, rows, runLengths, slots[0]), linear), runLengths, slots[1]);
  Value results = node.Gather(rows, node.Reshape(OrderOf(node, order), Shape{-1, chosen}));
  Value mixed = node.Reduce(ReduceOperation::Sum, node.Times(results, node.Unsqueeze(shares, 2)), {1});
  return node.Cast(node.Reshape(mixed, node.Sizes(node.Input())), TypeOf(node.Input()));
}

Value QuantizedMixture(Node& node) {
  node.GetChoice("quant_type", "int");
  // The shape of the scales says the same.
  node.Ignore("block_size");
  if (node.GetInt("weights_prepacked", 0) > 0) Node::Refuse("weights_prepacked");
  node.RefuseInputsFrom(14);
  // onnxruntime's quantized experts always share out the whole.
  node.Ignore("normalize_routing_weights");
  return MixExperts(node, {{{2, 4, 3, 11}, {5, 7, 6, 12}, {8, 10, 9, 13}}}, true);
}

constexpr Lowering kLowerings[] = {
    {"com.microsoft.MoE",
     [](Node& node) {
       return MixExperts(node, {{{2, 3}, {4, 5}, {6, 7}}}, node.GetFlag("normalize_routing_weights"));
     }},
    {"com.microsoft.QMoE", QuantizedMixture},
};

}  // namespace

Value CountChoices(const Node& node, Value choices, int64_t experts) {
  node.GetScope().GetModel().expansion.Charge(static_cast<size_t>(experts));
  Value isChosen = node.Compare(ComparisonOperation::Equal, node.Unsqueeze(choices, 1), node.Count(experts));
  return node.Reduce(ReduceOperation::Sum, node.Cast(isChosen, Int64), {0}, false);
}

Value OrderOf(const Node& node, Value list) {
  return &node.AddLayer(TopKDescriptor{.largest = false}, {list, node.Size(list, 0)}).GetOutputSlot(1);
}

std::span<const Lowering> ExpertLowerings() { return kLowerings; }

}  // namespace weft::onnx
