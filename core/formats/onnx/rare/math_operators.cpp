#include "formats/onnx/rare/rare_operators.h"
#include "formats/onnx/rare/region.h"

namespace weft::onnx {
namespace {

using enum ComparisonOperation;
using enum DataType;
using enum ReduceOperation;
using enum UnaryOperation;

/// Below this, both exp(x) - 1 and log(1 + x) round to x, whose half may not be exact.
constexpr double kTiny = 1e-17;

/// For a function of several layers, between which float16 would round.
template <Value (*kFunction)(Node&, Value)>
Value OnWideFloats(Node& node) {
  const DataType type = TypeOf(node.Input());
  Require(IsFloat(type), "the input must be floats, but is ", type);
  return node.Cast(kFunction(node, node.Cast(node.Input(), type == Float16 ? Float32 : type)), type);
}

Value Expm1(Node& node, Value x) {
  Value result =
      node.Times(node.Activate(ActivationFunction::Tanh, node.Times(x, 0.5)), node.Plus(node.Unary(Exp, x), 1));
  return node.Select(node.Compare(Less, node.Unary(Abs, x), kTiny), x, result);
}

Value LogOnePlus(const Composer& c, Value x) {
  Value size = c.Unary(Abs, x);
  Value nearZero = c.Select(c.Compare(Less, size, kTiny), x, c.Times(c.Unary(Atanh, c.Over(x, c.Plus(x, 2))), 2));
  return c.Select(c.Compare(Less, size, 0.5), nearZero, c.Unary(Log, c.Plus(x, 1)));
}

Value Log1p(Node& node, Value x) { return LogOnePlus(node, x); }

/// log(exp(a) + exp(b))
Value LogAddExp(const Composer& c, Value a, Value b) {
  // Equal infinities have no difference.
  Value distance = c.Select(c.Compare(Equal, a, b), 0, c.Unary(Abs, c.Minus(a, b)));
  return c.Plus(c.Binary(BinaryOperation::Maximum, a, b), LogOnePlus(c, c.Unary(Exp, c.Unary(Neg, distance))));
}

// No one shift keeps all the prefixes in range. So each round doubles the run of elements that a result covers.
Value LogCumSumExp(Node& node, Value x) {
  const int64_t axis = PositionOf(x, node.GetInt("axis", 0));
  Ints powers;
  for (int64_t power = 1; power < INT32_MAX; power *= 2) powers.push_back(power);
  Value reaches = node.List(powers);
  Value length = node.Size(x, axis);
  Value rounds = node.Reduce(Sum, node.Cast(node.Compare(Less, reaches, length), Int64), {0});
  Value places = node.Count(length);
  return Region(node).Repeat(rounds, {x}, [&](const Region& c, Value number, const Values& carried) {
    Value totals = carried[0];
    Value partners = c.Minus(c.Take(places), c.Gather(c.Take(reaches), number));
    Value joined = LogAddExp(c, totals, c.Gather(totals, c.Binary(BinaryOperation::Maximum, partners, 0), axis));
    return Values{c.Select(c.AlignWith(c.Compare(Less, partners, 0), totals, axis), totals, joined)};
  })[0];
}

// Gaussian elimination, one column a round. Rows are not swapped: one that has been the pivot is marked as used.
Value Det(Node& node, Value x) {
  Require(RankOf(x) >= 2 && MayBeEqual(SizeAt(x, -1), SizeAt(x, -2)), "the input must be square matrices, but is ",
          x->GetTensorInfo());
  const DataType type = TypeOf(x);
  Value order = node.Size(x, -1);
  if (!x->GetTensorInfo().IsFixed())
    node.AddLayer(AssertDescriptor{"Det needs square matrices"}, {node.Compare(Equal, order, node.Size(x, -2))});
  Value batches = node.Sizes(x, 0, -2);
  Value rows = node.Unsqueeze(node.Cast(node.Count(order), type), 1);
  const Values start = {node.Fill(node.Join({batches, 1, 1}), 1, type), x,
                        node.Fill(node.Join({node.Sizes(x, 0, -1), 1}), 0, type)};
  const Values end = Region(node).Repeat(order, start, [&](const Region& c, Value number, const Values& carried) {
    Value matrix = carried[1];
    Value isUsed = c.Compare(Greater, carried[2], 0);
    Value column = c.Gather(matrix, c.Unsqueeze(number, 0), -1);
    Value sizes = c.Select(isUsed, -1, c.Unary(Abs, column));
    Value best = c.Cast(&c.AddLayer(TopKDescriptor{1, -2}, {sizes}).GetOutputSlot(1), type);
    Value isPivot = c.Compare(Equal, c.Take(rows), best);
    const auto ofPivot = [&](Value value) { return c.Reduce(Sum, c.Select(isPivot, value, 0), {-2}); };
    Value pivot = ofPivot(column);
    // Bringing the pivot to the top takes a swap for each unused row above it.
    Value isAbove = c.Compare(Less, c.Take(rows), best);
    Value sign = c.Reduce(Product, c.Select(isAbove, c.Minus(c.Times(carried[2], 2), 1), 1), {-2});
    Value factors = c.Select(isUsed, 0, c.Over(column, c.Select(c.Compare(Equal, pivot, 0), 1, pivot)));
    return Values{c.Times(carried[0], c.Times(pivot, sign)), c.Minus(matrix, c.Times(factors, ofPivot(matrix))),
                  c.Select(isPivot, 1, carried[2])};
  });
  return node.Reshape(end[0], batches);
}

/// The second input times an activation of the first, whose attributes the node has.
Value Gate(Node& node, std::string_view activation) {
  Require(MayBeEqual(node.Input(0)->GetTensorInfo(), node.Input(1)->GetTensorInfo()),
          "the inputs differ: ", node.Input(0)->GetTensorInfo(), " and ", node.Input(1)->GetTensorInfo());
  return node.Times(FindLowering(activation)->lower(node), node.Input(1));
}

constexpr Lowering kLowerings[] = {
    {"Det", OnWideFloats<Det>},
    {"Expm1", OnWideFloats<Expm1>},
    {"GeGLU", [](Node& node) { return Gate(node, "Gelu"); }},
    {"Log1p", OnWideFloats<Log1p>},
    {"LogCumSumExp", OnWideFloats<LogCumSumExp>},
    {"SwiGLU", [](Node& node) { return Gate(node, "Swish"); }},
};

}  // namespace

std::span<const Lowering> MathLowerings() { return kLowerings; }

}  // namespace weft::onnx
