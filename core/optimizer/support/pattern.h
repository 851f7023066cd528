// Describes a formula as an expression, and finds it in a network. Products match however they are grouped, ordered or
// spelled: x / sqrt(y) is also x * rsqrt(y), and x * x * x is also square(x) * x.
#pragma once

#include <array>

#include "optimizer/support/rewriting.h"

namespace weft {

struct Match {
  static constexpr size_t kMaxVariables = 4;

  /// The tensor that each variable stands for, or null.
  std::array<Value, kMaxVariables> variables{};
  /// The layers that spell the formula. No other layer reads any but the first.
  std::vector<const Layer*> layers;
};

class Pattern {
 public:
  using Test = bool (*)(const Layer&);

  /// A constant of one element, which exporters may have rounded to five digits.
  Pattern(double number) : kind_(Kind::Number), number_(number) {}  // NOLINT(google-explicit-constructor)
  /// A layer that passes the test, and whose first inputs match in order. The inputs of an Add may be swapped.
  Pattern(Test test, std::vector<Pattern> inputs) : kind_(Kind::Layer), test_(test), parts_(std::move(inputs)) {}
  /// Any tensor whose layer passes the test, and the same one wherever the variable appears.
  static Pattern Variable(size_t index, Test test = nullptr);

  friend Pattern operator+(const Pattern& a, const Pattern& b);
  friend Pattern operator-(const Pattern& a, const Pattern& b);
  friend Pattern operator*(const Pattern& a, const Pattern& b);
  friend Pattern operator/(const Pattern& a, const Pattern& b);
  friend Pattern Pow(const Pattern& base, double exponent);
  /// Either of the two.
  friend Pattern operator|(const Pattern& a, const Pattern& b);
  /// A product that stays one factor within another, because its result is read twice.
  friend Pattern Shared(const Pattern& product);

  std::optional<Match> FindAt(Value root) const;

 private:
  enum class Kind : uint8_t { Number, Variable, Layer, Product, Either };
  struct Factor {
    Value value;
    double exponent;
  };

  explicit Pattern(Kind kind) : kind_(kind) {}
  bool Matches(Value value, Match& match) const;
  bool MatchesProduct(Value value, Match& match) const;
  /// Pairs the parts from `first` on with the factors, in any order if `canReorder`.
  bool MatchesParts(std::vector<Factor>& factors, size_t first, bool canReorder, Match& match) const;

  Kind kind_;
  /// A number, or the coefficient of a product.
  double number_ = 1;
  /// Of a factor in a product.
  double exponent_ = 1;
  size_t variable_ = 0;
  Test test_ = nullptr;
  std::vector<Pattern> parts_;
};

template <BinaryOperation kOperation>
bool Is(const Layer& layer) {
  return BinaryOperationOf(layer) == kOperation;
}
template <UnaryOperation kOperation>
bool Is(const Layer& layer) {
  const auto* unary = layer.GetDescriptor().If<ElementwiseUnaryDescriptor>();
  return unary != nullptr && unary->operation == kOperation;
}
template <ActivationFunction kFunction>
bool Is(const Layer& layer) {
  const auto* activation = layer.GetDescriptor().If<ActivationDescriptor>();
  return activation != nullptr && activation->function == kFunction;
}
template <LayerType kType>
bool Is(const Layer& layer) {
  return layer.GetType() == kType;
}

/// Whether a constant is a number as an exporter might have written it.
bool IsClose(double constant, double number);

}  // namespace weft
