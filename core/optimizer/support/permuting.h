// How a layer that reads a transposed tensor can read the original instead, and have its result transposed.
#pragma once

#include "optimizer/support/rewriting.h"

namespace weft {

/// A tensor as a Transpose of another.
struct Transposed {
  Value source;
  Ints permutation;

  /// Looks through a Transpose or Permute layer. Any other tensor is its own source.
  static Transposed Of(Value tensor);
  /// Followed by another Transpose.
  Transposed Then(const Ints& next) const { return {source, Permuted(permutation, next)}; }

  bool IsIdentity() const;
  /// Whether only axes of size 1 change places, so that no element moves.
  bool IsFree() const;
  Value Build(const Builder& builder) const;
};

/// The permutation once one of the source's axes has become `count` axes.
Ints Spliced(const Ints& permutation, int64_t axis, int64_t count);

bool IsTranspose(const Layer& layer);

/// Whether the layer's type is one that PushThrough may handle.
bool LetsTransposesThrough(const Layer& layer);
/// How many of its first inputs share the layout of its result.
size_t CountLaidOutInputs(const Layer& layer);

/// Adds a layer that does the same to inputs from which `permutation` is undone, and returns its outputs, each with
/// the Transpose that it still needs. Empty if the layer can't be written that way.
std::vector<Transposed> PushThrough(const Builder& builder, const Layer& layer, const Ints& permutation);

/// For a Transpose of a view: does the Transpose first. Null if that would part axes which the view joins.
Value TransposeBeforeView(const Builder& builder, const Layer& view, const Ints& permutation);

}  // namespace weft
