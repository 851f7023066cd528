#pragma once

// A recipe adds a layer, or a pattern that a pass looks for, and returns its result. A pattern is now and then a near
// miss: with another constant, operation or axis.
#include "draft.h"

namespace weft::testing {

struct NamedRecipe {
  const char* name;
  Draft::Recipe apply;
  /// How likely it is to be chosen.
  int weight = 1;
  bool nests = false;
  /// How often it has been applied, in all networks.
  int64_t uses = 0;
};
using Recipes = std::vector<NamedRecipe>;

Recipes ControlFlowRecipes();
Recipes ElementwiseRecipes();
Recipes HardRecipes();
Recipes ImageRecipes();
Recipes LineRecipes();
Recipes MoveRecipes();
Recipes ProductRecipes();

Recipes& AllRecipes();
NamedRecipe& ChooseRecipe(Dice& dice);

Value Activate(Draft& draft, ActivationFunction function, Value x);
Value Unary(Draft& draft, UnaryOperation operation, Value x);
/// In either order, if that makes no difference.
Value Binary(Draft& draft, BinaryOperation operation, Value a, Value b);
/// The same as part of a pattern, so it may be a near miss.
Value Roughly(Draft& draft, BinaryOperation operation, Value a, Value b);
Value Roughly(Draft& draft, BinaryOperation operation, Value a, double b);
/// Up to two multiplications or additions by constants, mostly along the last axis.
Value ScaleAndShift(Draft& draft, Value x);
Ints Permutation(Dice& dice, size_t rank);
/// The list of a tensor's sizes on these axes, as exporters compute it.
Value SizesOf(Draft& draft, Value x, const Ints& axes);

/// Quantizes and dequantizes, over about the tensor's range.
Value ThroughIntegers(Draft& draft, Value x);
/// For sums of `terms` products. They may be pruned, quantized or not constant.
Value Weights(Draft& draft, const Shape& shape, int64_t terms, size_t outputAxis = 0);
/// Null, floats, or whole numbers in the steps of the sums.
Value Bias(Draft& draft, int64_t size, Value input, Value weights);

}  // namespace weft::testing
