#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

using enum ActivationFunction;
using enum UnaryOperation;

constexpr double kRoot2OverPi = 0.7978845608;

Value Relu6(const Sketch& s, Value x) { return s.Add(ActivationDescriptor{.function = BoundedRelu, .max = 6}, {x}); }
Value Raise(const Sketch& s, Value x, double exponent) { return s.Apply(BinaryOperation::Power, x, exponent); }
Value OnePlusErf(const Sketch& s, Value x) { return s.Plus(s.Unary(Erf, x), 1); }
Value Variance(const Sketch& s, Value x, const Ints& axes) { return s.Plus(s.Mean(Raise(s, x, 2), axes), 1e-3); }

struct Spelling {
  const char* layers;
  Value (*build)(Sketch&, Value);
};

const Spelling kSpellings[] = {
    {"Activation", [](Sketch& s, Value x) { return s.Times(s.Activate(Sigmoid, s.Times(x, 1)), x); }},
    {"Activation", [](Sketch& s, Value x) { return s.Over(Relu6(s, s.Plus(x, 3)), 6); }},
    {"Activation", [](Sketch& s, Value x) { return s.Over(s.Times(x, Relu6(s, s.Plus(x, 3))), 6); }},
    {"Activation", [](Sketch& s, Value x) { return s.Times(x, s.Times(Relu6(s, s.Plus(x, 3)), 1.0 / 6)); }},
    {"Activation", [](Sketch& s, Value x) { return s.Times(s.Times(x, OnePlusErf(s, s.Over(x, 1.41421))), 0.5); }},
    {"Activation", [](Sketch& s, Value x) { return s.Times(s.Times(x, 0.5), OnePlusErf(s, s.Times(x, 0.70711))); }},
    {"Activation",
     [](Sketch& s, Value x) {
       Value cubic = s.Times(s.Plus(x, s.Times(Raise(s, x, 3), 0.044715)), kRoot2OverPi);
       return s.Times(s.Times(x, 0.5), s.Plus(s.Activate(Tanh, cubic), 1));
     }},
    {"Activation",
     [](Sketch& s, Value x) {
       Value cubic = s.Times(s.Times(x, kRoot2OverPi), s.Plus(s.Times(s.Times(x, 0.044715), x), 1));
       return s.Times(x, s.Times(s.Plus(s.Activate(Tanh, cubic), 1), 0.5));
     }},
    // PyTorch.
    {"LayerNormalization",
     [](Sketch& s, Value x) {
       Value centered = s.Minus(x, s.Mean(x, {-2, -1}));
       Value normalized = s.Over(centered, s.Unary(Sqrt, Variance(s, centered, {1, 2})));
       return s.Plus(s.Times(normalized, s.Weights({4, 4})), s.Weights({4}));
     }},
    {"LayerNormalization",
     [](Sketch& s, Value x) {
       return s.Times(s.Weights({4}), s.Times(x, s.Unary(Reciprocal, s.Unary(Sqrt, Variance(s, x, {-1})))));
     }},
    // Keras.
    {"LayerNormalization",
     [](Sketch& s, Value x) {
       Value mean = s.Mean(x, {2});
       Value variance = s.Mean(s.Binary(BinaryOperation::SquaredDifference, x, mean), {2});
       Value gain = s.Times(s.Unary(Rsqrt, s.Plus(variance, 1e-3)), s.Weights({4}));
       return s.Plus(s.Times(x, gain), s.Minus(s.Weights({4}), s.Times(mean, gain)));
     }},
    // JAX.
    {"LayerNormalization",
     [](Sketch& s, Value x) {
       const auto mean = [&](Value of) { return s.Times(s.Add(ReduceDescriptor{.axes = {2}}, {of}), 0.25); };
       Value variance = s.Apply(BinaryOperation::Maximum, s.Minus(mean(s.Times(x, x)), s.Times(mean(x), mean(x))), 0);
       Value gain = s.Times(s.Unary(Rsqrt, s.Plus(s.Reshape(variance, {-1, 4, 1}), 1e-3)), s.Weights({4}));
       return s.Times(s.Minus(x, s.Add(UnsqueezeDescriptor{{2}}, {mean(x)})), gain);
     }},
    {"Softmax",
     [](Sketch& s, Value x) {
       Value largest = s.Reshape(s.Add(ReduceDescriptor{ReduceOperation::Max, {1}}, {x}), {-1, 1, 4});
       Value powers = s.Unary(Exp, s.Minus(x, largest));
       return s.Over(powers, s.Add(ReduceDescriptor{ReduceOperation::Sum, {1}, true}, {powers}));
     }},
    // ConvNeXt, whose channels are last only once the Transposes cancel.
    {"LayerNormalization",
     [](Sketch& s, Value x) {
       Value first = s.Transpose(x, {0, 2, 1});
       Value centered = s.Minus(first, s.Mean(first, {1}));
       return s.Transpose(s.Over(centered, s.Unary(Sqrt, Variance(s, centered, {1}))), {0, 2, 1});
     }},

    // Near misses: another constant, another axis, and a mean that lines up with the wrong axis.
    {"4 ElementwiseBinary, ElementwiseUnary",
     [](Sketch& s, Value x) { return s.Times(s.Times(x, OnePlusErf(s, s.Over(x, 1.4))), 0.5); }},
    {"2 ElementwiseBinary, 2 ElementwiseUnary, Reduce",
     [](Sketch& s, Value x) { return s.Over(x, s.Unary(Sqrt, Variance(s, x, {1}))); }},
    {"ElementwiseBinary, ElementwiseUnary, Reduce",
     [](Sketch& s, Value x) {
       Value powers = s.Unary(Exp, x);
       return s.Over(powers, s.Add(ReduceDescriptor{ReduceOperation::Sum, {2}}, {powers}));
     }},
    {"ElementwiseBinary, ElementwiseUnary, Reduce, Reshape",
     [](Sketch& s, Value x) {
       Value powers = s.Unary(Exp, x);
       return s.Over(powers, s.Reshape(s.Add(ReduceDescriptor{ReduceOperation::Sum, {2}}, {powers}), {-1, 1, 4}));
     }},
};

TEST(RecognizeFormulas, FindsEachSpellingAndNoOther) {
  for (const Spelling& spelling : kSpellings) {
    SCOPED_TRACE(&spelling - kSpellings);
    for (const bool debug : {false, true}) {
      Sketch s;
      const std::string layers = s.Check({spelling.build(s, s.Input({-4, 4, 4}))}, {.debug = debug});
      if (!debug) EXPECT_EQ(layers, spelling.layers);
    }
  }
}

TEST(RecognizeFormulas, KeepsAPartThatIsReadElsewhere) {
  Sketch s;
  Value x = s.Input({5});
  Value gate = s.Activate(Sigmoid, x);
  EXPECT_EQ(s.Check({s.Times(x, gate), gate}), "Activation, ElementwiseBinary");
}

}  // namespace
}  // namespace weft::optimizer_test
