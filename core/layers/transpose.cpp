#include "layers/transpose.h"

#include <algorithm>

#include "graph/operation.h"

namespace weft {
namespace {

const Ints& ListOf(const Descriptor& descriptor) {
  const auto* permute = descriptor.If<PermuteDescriptor>();
  return permute != nullptr ? permute->mapping : descriptor.As<TransposeDescriptor>().permutation;
}

void InferShapes(Operation& operation) {
  Shape shape = operation.InputShape();
  if (!operation.Input().info.hasRank) {
    shape.resize(ListOf(operation.descriptor).size(), kOpen);
    if (shape.empty()) return;
  }
  operation.SetShape(Permuted(shape, PermutationOf(operation.descriptor, shape.size())));
}

std::vector<Move> ListMoves(const Operation& operation) {
  Move::Side from = Whole(operation.Input());
  from.strides = Permuted(from.strides, PermutationOf(operation.descriptor, from.strides.size()));
  return {{.sizes = operation.OutputShape(), .from = from, .to = Whole(operation.Output())}};
}

}  // namespace

Ints PermutationOf(const Descriptor& descriptor, size_t rank) {
  const auto* permute = descriptor.If<PermuteDescriptor>();
  Ints given = ListOf(descriptor);
  if (permute == nullptr && given.empty()) {
    given = AllAxes(rank);
    std::ranges::reverse(given);
  }
  Require(given.size() == rank, given, " doesn't list the input's ", rank, " axes");
  Ints inverse = InvertPermutation(given);
  return permute != nullptr ? inverse : given;
}

Ints SpaceToBatchPermutation(size_t spatialAxes) {
  const auto channels = static_cast<int64_t>((2 * spatialAxes) + 1);
  Ints permutation;
  for (int64_t block = 2; block < channels; block += 2) permutation.push_back(block);
  permutation.push_back(0);
  for (int64_t cells = 1; cells <= channels; cells += 2) permutation.push_back(cells);
  return permutation;
}

const LayerDefinition kTransposeLayer = {
    .inferShapes = InferShapes, .acceptsUnknownRank = true, .listMoves = ListMoves};
const LayerDefinition kPermuteLayer = {.inferShapes = InferShapes, .acceptsUnknownRank = true, .listMoves = ListMoves};

}  // namespace weft
