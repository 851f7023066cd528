#include "optimizer/support/pattern.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

/// More than any formula has, so that a long chain of products costs nothing.
constexpr size_t kMaxLayersInMatch = 64;

/// The power to which a layer raises each of its inputs, or 0s if it is no product.
std::array<double, 2> ExponentsOf(const Layer& layer) {
  if (Is<BinaryOperation::Mul>(layer)) return {1, 1};
  if (Is<BinaryOperation::Div>(layer)) return {1, -1};
  if (Is<UnaryOperation::Square>(layer)) return {2};
  if (Is<UnaryOperation::Reciprocal>(layer)) return {-1};
  if (Is<UnaryOperation::Sqrt>(layer)) return {0.5};
  return {Is<UnaryOperation::Rsqrt>(layer) ? -0.5 : 0};
}

}  // namespace

bool IsClose(double constant, double number) {
  // Whole numbers and halves need no rounding, but a product of two constants may come to one.
  const bool isRound = 2 * number == std::round(2 * number);
  return std::abs(constant - number) <= (isRound ? 2e-7 : 5e-5) * std::abs(number);
}

Pattern Pattern::Variable(size_t index, Test test) {
  Pattern variable(Kind::Variable);
  variable.variable_ = index;
  variable.test_ = test;
  return variable;
}

Pattern operator+(const Pattern& a, const Pattern& b) { return {Is<BinaryOperation::Add>, {a, b}}; }
Pattern operator-(const Pattern& a, const Pattern& b) { return {Is<BinaryOperation::Sub>, {a, b}}; }
Pattern operator/(const Pattern& a, const Pattern& b) { return a * Pow(b, -1); }

Pattern operator*(const Pattern& a, const Pattern& b) {
  Pattern product = Pow(a, 1);
  const Pattern other = Pow(b, 1);
  product.number_ *= other.number_;
  for (const Pattern& factor : other.parts_) product.parts_.push_back(factor);
  return product;
}

Pattern Pow(const Pattern& base, double exponent) {
  Pattern power(Pattern::Kind::Product);
  const bool isFactor = base.kind_ != Pattern::Kind::Product && base.kind_ != Pattern::Kind::Number;
  power.number_ = std::pow(base.number_, exponent);
  power.parts_ = isFactor ? std::vector{base} : base.parts_;
  for (Pattern& factor : power.parts_) factor.exponent_ *= exponent;
  return power;
}

Pattern Shared(const Pattern& product) {
  Pattern only(Pattern::Kind::Either);
  only.parts_.push_back(product);
  return only;
}

Pattern operator|(const Pattern& a, const Pattern& b) {
  Pattern either = Shared(a);
  either.parts_.push_back(b);
  return either;
}

bool Pattern::MatchesParts(std::vector<Factor>& factors, size_t first, bool canReorder, Match& match) const {
  if (first == parts_.size()) return true;
  for (size_t i = first; i < (canReorder ? factors.size() : first + 1); ++i) {
    const auto variables = match.variables;
    const size_t layerCount = match.layers.size();
    std::swap(factors[first], factors[i]);
    if (factors[first].exponent == parts_[first].exponent_ && parts_[first].Matches(factors[first].value, match) &&
        MatchesParts(factors, first + 1, canReorder, match)) {
      return true;
    }
    std::swap(factors[first], factors[i]);
    match.variables = variables;
    match.layers.resize(layerCount);
  }
  return false;
}

bool Pattern::MatchesProduct(Value value, Match& match) const {
  if (ExponentsOf(value->GetLayer())[0] == 0) return false;
  double coefficient = 1;
  std::vector<Factor> factors;
  for (std::vector<Factor> pending = {{value, 1}}; !pending.empty();) {
    const Factor factor = pending.back();
    pending.pop_back();
    const Layer& layer = factor.value->GetLayer();
    const std::array<double, 2> exponents = ExponentsOf(layer);
    // The root of a square is not the number itself.
    const bool isInside = OnlyReaderOf(*factor.value) != nullptr && factor.exponent == std::floor(factor.exponent);
    if (const std::optional<double> scalar = ScalarOf(factor.value)) {
      coefficient *= std::pow(*scalar, factor.exponent);
    } else if (exponents[0] != 0 && (isInside || factor.value == value)) {
      if (match.layers.size() >= kMaxLayersInMatch) return false;
      match.layers.push_back(&layer);
      for (size_t i = 0; i < layer.GetNumInputSlots(); ++i)
        pending.push_back({layer.GetSource(i), factor.exponent * exponents[i]});
    } else if (const auto same = std::ranges::find(factors, factor.value, &Factor::value); same != factors.end()) {
      same->exponent += factor.exponent;
    } else {
      factors.push_back(factor);
    }
  }
  return factors.size() == parts_.size() && IsClose(coefficient, number_) && MatchesParts(factors, 0, true, match);
}

bool Pattern::Matches(Value value, Match& match) const {
  const Layer& layer = value->GetLayer();
  if (test_ != nullptr && !test_(layer)) return false;
  if (kind_ == Kind::Number) return IsClose(ScalarOf(value).value_or(NAN), number_);
  if (kind_ == Kind::Product) return MatchesProduct(value, match);
  if (kind_ == Kind::Variable) {
    Value& bound = match.variables[variable_];
    if (bound == nullptr) bound = value;
    return bound == value;
  }
  if (kind_ == Kind::Either) {
    const Match before = match;
    for (const Pattern& option : parts_) {
      if (option.Matches(value, match)) return true;
      match = before;
    }
    return false;
  }
  match.layers.push_back(&layer);
  std::vector<Factor> inputs(parts_.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = {layer.GetSource(i), 1};
  return MatchesParts(inputs, 0, Is<BinaryOperation::Add>(layer), match);
}

std::optional<Match> Pattern::FindAt(Value root) const {
  Match match;
  if (!Matches(root, match)) return {};
  for (const Layer* layer : match.layers) {
    if (!HasRanks(*layer) || !HasFixedFields(*layer)) return {};
    if (layer == &root->GetLayer()) continue;
    for (const InputSlot* reader : layer->GetOutputSlot().GetConnections()) {
      if (std::ranges::find(match.layers, &reader->GetLayer()) == match.layers.end()) return {};
    }
  }
  return match;
}

}  // namespace weft
