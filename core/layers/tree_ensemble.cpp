#include "layers/tree_ensemble.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/shape.h"

namespace weft {
namespace {

void InferTypes(Operation& operation) {
  const DataType floats = operation.InputType() == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  for (size_t slot = 0; slot <= kTreeLeaves; ++slot) {
    const DataType type = slot == kTreeRoots || slot == kTreeNodes ? DataType::Int32 : floats;
    Require(operation.InputType(slot) == type, "the ", SignatureOf(LayerType::TreeEnsemble).At(slot).name, " must be ",
            type, ", not ", operation.InputType(slot));
  }
}

void InferShapes(Operation& operation) {
  const Shape& input = operation.InputShape();
  const Shape& roots = operation.InputShape(kTreeRoots);
  const Shape& nodes = operation.InputShape(kTreeNodes);
  const Shape& thresholds = operation.InputShape(kTreeThresholds);
  const Shape& leaves = operation.InputShape(kTreeLeaves);
  Require(input.size() == 2 && roots.size() == 2 && nodes.size() == 2 && thresholds.size() == 1 && leaves.size() == 2 &&
              MayBeEqual(nodes[1], 3) && MayBeEqual(nodes[0], thresholds[0]),
          "the inputs must be [rows, features], [groups, trees], [nodes, 3], [nodes] and [leaves, width], not ", input,
          ", ", roots, ", ", nodes, ", ", thresholds, " and ", leaves);
  operation.SetShape({input[0], roots[0], leaves[1]});
}

void Compute(Operation& operation) {
  RequireFeature(operation, CheckTrees(operation));
  const bool isDouble = operation.InputType() == DataType::Float64;
  const auto element = [&](size_t slot, size_t index) -> double {
    const std::byte* data = operation.Input(slot).Data();
    return isDouble ? reinterpret_cast<const double*>(data)[index] : reinterpret_cast<const float*>(data)[index];
  };
  const auto size = [&](size_t slot, size_t axis) { return static_cast<size_t>(operation.InputShape(slot)[axis]); };
  const auto* roots = reinterpret_cast<const int32_t*>(operation.Input(kTreeRoots).Data());
  const auto* nodes = reinterpret_cast<const TreeNode*>(operation.Input(kTreeNodes).Data());
  const size_t groups = size(kTreeRoots, 0);
  const size_t trees = size(kTreeRoots, 1);
  const size_t width = size(kTreeLeaves, 1);
  Reals sums(operation.Output().info.ElementCount());
  for (size_t line = 0; line < sums.size() / width; ++line) {
    const size_t row = line / groups * size(0, 1);
    for (size_t tree = 0; tree < trees; ++tree) {
      int32_t way = roots[(line % groups * trees) + tree];
      while (way >= 0) {
        const TreeNode& node = nodes[way];
        const double threshold = element(kTreeThresholds, static_cast<size_t>(way));
        way = node.ways[element(0, row + static_cast<size_t>(node.feature)) <= threshold ? 0 : 1];
      }
      for (size_t i = 0; i < width; ++i) {
        double& sum = sums[(line * width) + i];
        sum += element(kTreeLeaves, (static_cast<size_t>(-1 - way) * width) + i);
        // A tied vote is decided by rounding, so every backend rounds alike.
        if (!isDouble) sum = static_cast<float>(sum);
      }
    }
  }
  Write(operation.Output(), sums);
}

/// At worst, a walk passes every node.
int64_t CountExtraWork(const Operation& operation) {
  const auto walks = static_cast<double>(operation.InputShape()[0] * Volume(operation.InputShape(kTreeRoots)));
  const auto steps = static_cast<double>(operation.InputShape(kTreeNodes)[0] + operation.InputShape(kTreeLeaves)[1]);
  return static_cast<int64_t>(std::min(walks * steps, 0x1p60));
}

}  // namespace

bool HasConstantTrees(const Layer& layer) {
  for (size_t slot = kTreeRoots; slot <= kTreeLeaves; ++slot) {
    if (layer.GetSource(slot)->GetLayer().GetType() != LayerType::Constant) return false;
  }
  return layer.GetSource(0)->GetTensorInfo().hasRank && Volume(layer.GetSource(kTreeRoots)->GetTensorInfo().shape) > 0;
}

int32_t CheckTrees(const Operation& operation) {
  const int64_t nodes = operation.InputShape(kTreeNodes)[0];
  const int64_t leaves = operation.InputShape(kTreeLeaves)[0];
  int32_t from = -1;
  const auto leadsOn = [&](int32_t way) { return way < 0 ? way >= -leaves : way > from && way < nodes; };
  for (const int32_t root : operation.Input(kTreeRoots).Elements<const int32_t>())
    Require(leadsOn(root), "the root ", root, " is neither a node nor a leaf");
  int32_t last = -1;
  for (const TreeNode& node : operation.Input(kTreeNodes).Elements<const TreeNode>()) {
    ++from;
    Require(node.feature >= 0 && leadsOn(node.ways[0]) && leadsOn(node.ways[1]), "node ", from,
            " must name a feature, and lead to later nodes or to leaves");
    last = std::max(last, node.feature);
  }
  return last;
}

void RequireFeature(const Operation& operation, int32_t feature) {
  Require(feature < operation.InputShape()[1], "a node reads feature ", feature, " of ", operation.Input().info);
}

const LayerDefinition kTreeEnsembleLayer = {.inputs = "input, roots, nodes, thresholds, leaves",
                                            .inferTypes = InferTypes,
                                            .inferShapes = InferShapes,
                                            .compute = Compute,
                                            .countExtraWork = CountExtraWork};

}  // namespace weft
