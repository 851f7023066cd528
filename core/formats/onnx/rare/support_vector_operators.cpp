// Support vector machines, and the distances between rows that they share with CDist.
#include <algorithm>
#include <numeric>

#include "formats/onnx/rare/estimators.h"
#include "formats/onnx/rare/pairwise_coupling.h"

namespace weft::onnx {
namespace {

using enum DataType;

enum class KernelType : uint8_t { Linear, Polynomial, Radial, Sigmoid };

/// As |a|² - 2 a·b + |b|², so that no tensor has a third axis. Moving the origin to the middle of `b` leaves less to
/// cancel.
Value SquaredDistances(const Composer& c, Value a, Value b) {
  Value middle = c.Reduce(ReduceOperation::Mean, b, {0});
  a = c.Minus(a, middle);
  b = c.Minus(b, middle);
  const auto lengths = [&](Value rows, bool isColumn) {
    return c.Reduce(ReduceOperation::Sum, c.Unary(UnaryOperation::Square, rows), {1}, isColumn);
  };
  Value sums = c.Plus(c.Plus(DotsOfRows(c, a, c.Times(b, -2)), lengths(b, false)), lengths(a, true));
  return c.Binary(BinaryOperation::Maximum, sums, 0);
}

/// The largest squared distance of a row from the mean of them all.
double SpreadOf(const Tensor& rows) {
  const Reals values = Read<double>(rows);
  const auto width = static_cast<size_t>(rows.info.shape[1]);
  Reals means(width);
  for (size_t i = 0; i < values.size(); ++i) means[i % width] += values[i] / static_cast<double>(rows.info.shape[0]);
  Reals distances(values.size() / width);
  for (size_t i = 0; i < values.size(); ++i) {
    const double offset = values[i] - means[i % width];
    distances[i / width] += offset * offset;
  }
  return std::ranges::max(distances);
}

Value RadialKernel(const Composer& c, Value x, Value vectors, double gamma) {
  // Up to here, what cancels in float32 changes a result by about 1e-5 of itself.
  constexpr double kLargestSpread = 100;
  const DataType type = gamma * SpreadOf(vectors->known) <= kLargestSpread ? Float32 : Float64;
  Value distances = c.Cast(SquaredDistances(c, c.Cast(x, type), c.Cast(vectors, type)), Float32);
  return c.Unary(UnaryOperation::Exp, c.Times(distances, -gamma));
}

/// `weigh` is linear, and takes a matrix with a column for each support vector to one with a column for each decision.
Value Decide(Node& node, int64_t count, const std::function<Value(Value)>& weigh) {
  Value x = RowsOf(node, node.Input());
  Value vectors = ReadConstant(node, "support_vectors", {count, -1});
  const auto type = static_cast<KernelType>(node.GetChoice("kernel_type", "LINEAR, POLY, RBF, SIGMOID"));
  Reals parameters = node.GetReals("kernel_params");
  Require(parameters.empty() || parameters.size() == 3, "'kernel_params' must be gamma, coef0 and the degree");
  parameters.resize(3);
  if (type == KernelType::Linear) {
    Value planes = weigh(node.Cast(node.Transpose(vectors, {1, 0}), Float64));
    return node.Add(MatMulDescriptor{}, x, node.Cast(planes, Float32));
  }
  if (type == KernelType::Radial) return weigh(RadialKernel(node, x, vectors, parameters[0]));
  Value dots = node.Plus(node.Times(DotsOfRows(node, x, vectors), parameters[0]), parameters[1]);
  return weigh(type == KernelType::Sigmoid ? node.Activate(ActivationFunction::Tanh, dots)
                                           : node.Binary(BinaryOperation::Power, dots, parameters[2]));
}

/// A machine with no support vectors is a linear model.
Value DecideLinearly(Node& node, int64_t targets) {
  node.Ignore("kernel_type, kernel_params, support_vectors");
  const Reals offsets = node.GetReals("rho");
  Require(!offsets.empty(), "the attribute 'rho' is missing");
  Value weights = ReadConstant(node, "coefficients", {targets, -1});
  return node.Plus(DotsOfRows(node, RowsOf(node, node.Input()), weights), offsets[0]);
}

/// The decision for a pair sums the vectors of both its classes. The vectors come class by class, and each has a weight
/// against every class but its own.
Value WeighPairs(const Node& node, Value kernels, Value weights, const Ints& counts) {
  const int64_t classes = std::ssize(counts);
  constexpr size_t kLayersPerClass = 4;
  node.GetScope().GetModel().expansion.Charge(counts.size() * kLayersPerClass);
  Producers sums;
  for (int64_t start = 0; const int64_t count : counts) {
    Value own = node.Cast(node.Slice(weights, 1, start, start + count), TypeOf(kernels));
    sums.emplace_back(DotsOfRows(node, node.Slice(kernels, 1, start, start + count), own));
    start += count;
  }
  Value all = node.Add(ConcatDescriptor{1}, sums);
  Ints ofFirst;
  Ints ofSecond;
  for (int64_t first = 0; first < classes; ++first) {
    for (int64_t second = first + 1; second < classes; ++second) {
      ofFirst.push_back((first * (classes - 1)) + second - 1);
      ofSecond.push_back((second * (classes - 1)) + first);
    }
  }
  return node.Plus(node.Gather(all, node.List(ofFirst), 1), node.Gather(all, node.List(ofSecond), 1));
}

Value ProbabilitiesOfPairs(Node& node, Value decisions) {
  constexpr double kLeast = 1e-7;
  const Shape pairs = {SizeAt(decisions, 1)};
  Value odds =
      node.Plus(node.Times(decisions, ReadConstant(node, "prob_a", pairs)), ReadConstant(node, "prob_b", pairs));
  return node.Clamp(node.Activate(ActivationFunction::Sigmoid, node.Unary(UnaryOperation::Neg, odds)), kLeast,
                    1 - kLeast);
}

Value SvmClassifier(Node& node) {
  const Labels labels(node, "classlabels_ints");
  const int64_t classes = labels.Count();
  const PostTransform transform = ReadPostTransform(node);
  const Ints counts = node.GetInts("vectors_per_class");
  const bool hasProbabilities = !node.GetReals("prob_a").empty() || !node.GetReals("prob_b").empty();
  if (counts.empty()) {
    if (hasProbabilities) Node::Refuse("'prob_a' without support vectors");
    Value scores = DecideLinearly(node, classes);
    node.SetOutput(1, labels.NameColumns(node, Transform(node, scores, transform)));
    return labels.Pick(node, BestOf(node, scores));
  }
  Require(classes > 1 && std::ssize(counts) == classes && std::ranges::min(counts) >= 0,
          "'vectors_per_class' must have a count for each of two or more classes");
  Value offsets = ReadConstant(node, "rho", {classes * (classes - 1) / 2});
  const int64_t vectors = std::accumulate(counts.begin(), counts.end(), int64_t{0}, CheckedAdd);
  Value weights = ReadConstant(node, "coefficients", {classes - 1, vectors});
  Value decisions = node.Plus(
      Decide(node, vectors, [&](Value kernels) { return WeighPairs(node, kernels, weights, counts); }), offsets);
  if (hasProbabilities) {
    Value scores = CouplePairs(node, SpreadPairs(node, ProbabilitiesOfPairs(node, decisions), classes), classes);
    node.SetOutput(1, labels.NameColumns(node, Transform(node, scores, transform)));
  } else {
    // These are the scores of pairs, and not of classes.
    node.SetOutput(1, Transform(node, classes == 2 ? ScoreBothClasses(node, decisions, false) : decisions, transform));
  }
  Value wins = node.Cast(node.Compare(ComparisonOperation::Greater, decisions, 0), Float32);
  return labels.Pick(node,
                     BestOf(node, node.Reduce(ReduceOperation::Sum, SpreadPairs(node, wins, classes), {2}, false)));
}

Value SvmRegressor(Node& node) {
  const int64_t vectors = node.GetInt("n_supports", 0);
  const auto weigh = [&](Value kernels) {
    return DotsOfRows(node, kernels, ReadConstant(node, "coefficients", {1, vectors}, TypeOf(kernels)));
  };
  Value scores =
      vectors <= 0 ? DecideLinearly(node, 1) : node.Plus(Decide(node, vectors, weigh), ReadConstant(node, "rho", {1}));
  if (node.GetFlag("one_class"))
    scores = node.Select(node.Compare(ComparisonOperation::Greater, scores, 0), node.Scalar(1), -1);
  return Transform(node, scores, ReadPostTransform(node));
}

Value CDist(Node& node) {
  Require(RankOf(node.Input(0)) == 2 && RankOf(node.Input(1)) == 2, "both inputs must be matrices");
  Value squares = SquaredDistances(node, node.Input(0), node.Input(1));
  return node.GetChoice("metric", "sqeuclidean, euclidean") == 0 ? squares : node.Unary(UnaryOperation::Sqrt, squares);
}

constexpr Lowering kLowerings[] = {
    {"ai.onnx.ml.SVMClassifier", SvmClassifier},
    {"ai.onnx.ml.SVMRegressor", SvmRegressor},
    {"com.microsoft.CDist", CDist},
};

}  // namespace

std::span<const Lowering> SupportVectorLowerings() { return kLowerings; }

}  // namespace weft::onnx
