#include "optimizer/sketch.h"

namespace weft::optimizer_test {
namespace {

Value ChannelsFirst(const Sketch& s, Value x) { return s.Transpose(x, {0, 3, 1, 2}); }
Value ChannelsLast(const Sketch& s, Value x) { return s.Transpose(x, {0, 2, 3, 1}); }
/// As the ONNX reader writes it.
Value Convolve(Sketch& s, Value x, int64_t outputs) {
  return ChannelsFirst(s, s.Convolve(ChannelsLast(s, x), outputs));
}

struct Block {
  std::string work;
  Value (*build)(Sketch&, Value);
};

const Block kBlocks[] = {
    {"Activation, 2 Convolution", [](Sketch& s, Value x) { return s.Activate(ActivationFunction::Relu, x); }},
    {"2 Convolution, ElementwiseBinary",
     [](Sketch& s, Value x) { return s.Binary(BinaryOperation::Prelu, x, s.Weights({4, 1, 1})); }},
    {"3 Convolution, ElementwiseBinary", [](Sketch& s, Value x) { return s.Plus(x, Convolve(s, x, 4)); }},
    {"Concat, 3 Convolution", [](Sketch& s, Value x) { return s.Join({Convolve(s, x, 2), x}, 1); }},
    {"2 Convolution, Split", [](Sketch& s, Value x) { return &s.AddLayer(SplitDescriptor{1}, {x}).GetOutputSlot(1); }},
    {"2 Convolution, Slice", [](Sketch& s, Value x) { return s.Add(SliceDescriptor{{0, 1}, {1, 3}}, {x}); }},
    {"2 Convolution, Pad",
     [](Sketch& s, Value x) { return s.Add(PadDescriptor{.before = {0, 1, 2, 0}, .value = 3}, {x}); }},
    {"2 Convolution, Resize",
     [](Sketch& s, Value x) { return s.Add(ResizeDescriptor{.scales = {1, 1, 0.5, 2}}, {x}); }},
    {"2 Convolution, Softmax", [](Sketch& s, Value x) { return s.Add(SoftmaxDescriptor{1}, {x}); }},
    {"2 Convolution, Gather", [](Sketch& s, Value x) { return s.Add(GatherDescriptor{1}, {x, s.List({3, 0, 2})}); }},
    {"2 Convolution, ElementwiseBinary, MatMul, Reduce",
     [](Sketch& s, Value x) {
       return s.Times(x, s.Add(UnsqueezeDescriptor{{2, 3}}, {s.MatMul(s.Mean(x, {2, 3}, false), s.Weights({4, 4}))}));
     }},
    {"2 Convolution, Softmax",
     [](Sketch& s, Value x) {
       Value pixels = s.Add(SoftmaxDescriptor{}, {s.Add(ReshapeDescriptor{{0, 4, -1}, true}, {x})});
       return s.Add(UnsqueezeDescriptor{{2}}, {pixels});
     }},
    // ShuffleNet's mixing of channels is a real copy, but only one.
    {"2 Convolution, Transpose",
     [](Sketch& s, Value x) {
       Value groups = s.Transpose(s.Add(ReshapeDescriptor{{0, 2, 2, 6, -1}, true}, {x}), {0, 2, 1, 3, 4});
       return s.Add(ReshapeDescriptor{{0, 4, 6, -1}, true}, {groups});
     }},
};

TEST(CancelTransposes, LeavesNoneBetweenConvolutions) {
  for (const Block& block : kBlocks) {
    for (const Shape& shape : {Shape{1, 6, 5, 3}, Shape{-2, 6, -5, 3}}) {
      Sketch s;
      Value x = block.build(s, ChannelsFirst(s, s.Convolve(s.Input(shape), 4)));
      EXPECT_EQ(s.CheckWork({s.Convolve(ChannelsLast(s, x), 2)}), block.work);
    }
  }
}

// As vision transformers go from an image of any size to a list of pixels, and back.
TEST(CancelTransposes, LeavesNoneAroundAListOfPixels) {
  for (const bool reshapesFirst : {true, false}) {
    Sketch s;
    Value image = ChannelsFirst(s, s.Convolve(s.Input({-2, -6, -5, 3}), 4));
    Value pixels = s.Transpose(s.Add(ReshapeDescriptor{{0, 0, -1}, true}, {image}), {0, 2, 1});
    pixels = s.MatMul(pixels, s.Weights({4, 7}));
    const auto [batch, height, width] = std::tuple(s.Size(image, 0), s.Size(image, 2), s.Size(image, 3));
    image = reshapesFirst
                ? ChannelsFirst(s, s.Add(ReshapeDescriptor{}, {pixels, s.Join({batch, height, width, s.List({-1})})}))
                : s.Add(ReshapeDescriptor{},
                        {s.Transpose(pixels, {0, 2, 1}), s.Join({batch, s.List({-1}), height, width})});
    const std::string layers = s.Check(
        {s.Add(ConvolutionDescriptor{}, {ChannelsLast(s, s.Join({image, image}, 1)), s.Weights({2, 1, 1, 14})})});
    EXPECT_EQ(layers.find("Transpose"), std::string::npos) << layers;
  }
}

TEST(CancelTransposes, KeepsNoneForAShape) {
  Sketch s;
  EXPECT_EQ(s.Check({s.Size(ChannelsFirst(s, s.Input({1, -2, -3, 4})), 3)}), "Gather, Shape");
}

TEST(CancelTransposes, ViewsWhereOnlyUnitAxesMove) {
  Sketch s;
  EXPECT_EQ(s.Check({ChannelsLast(s, s.Input({-2, 1, -3, -4})), ChannelsLast(s, s.Input({2, 3, 1, 1}))}),
            "Reshape, Squeeze, Unsqueeze");
}

TEST(CancelTransposes, SetsTheFlagsOfAProduct) {
  Sketch s;
  EXPECT_EQ(s.Check({s.MatMul(s.Transpose(s.Input({2, 3, 4}), {0, 2, 1}),
                              s.Add(PermuteDescriptor{{1, 0}}, {s.Input({5, 3})}))}),
            "MatMul");
}

TEST(CancelTransposes, AddsNoneWhereNothingCancels) {
  Sketch s;
  Value x = ChannelsFirst(s, s.Input({2, 3, 4, 5}));
  EXPECT_EQ(s.Check({s.Plus(x, s.Input({2, 5, 3, 4})), s.Activate(ActivationFunction::Relu, x)}),
            "Activation, ElementwiseBinary, Transpose");
}

TEST(CancelTransposes, KeepsADeclaredShapeInItsOwnLayout) {
  Sketch s;
  Value x = s.Activate(ActivationFunction::Relu, s.Transpose(s.Input({-2, -3}), {1, 0}));
  x->SetTensorInfo({.shape = {3, kOpen}});
  EXPECT_EQ(s.Check({x}), "Activation, Transpose");
}

TEST(CancelTransposes, LetsAScaleReachAConvolutionWithOneChannel) {
  Sketch s;
  EXPECT_EQ(s.CheckWork({s.Times(ChannelsFirst(s, s.Convolve(s.Input({1, 3, 3, 2}), 1)), 2)}), "Convolution");
}

/// Joins the axes from this one on, moves the result among the others, and splits it again. One size is left as -1.
Value FlattenAndRestore(Sketch& s, Value x, int64_t axis) {
  ReshapeDescriptor flatten{.shape = Ints(static_cast<size_t>(axis), 0), .zeroCopiesInput = true};
  flatten.shape.push_back(-1);
  const Ints order = s.Shuffled(AllAxes(flatten.shape.size()));
  Producers sizes;
  for (const int64_t first : order) {
    const int64_t end = first == axis ? std::ssize(s.Evaluate(x).info.shape) : first + 1;
    for (int64_t each = first; each < end; ++each) sizes.emplace_back(s.Size(x, each));
  }
  sizes.begin()[s.Between(0, std::ssize(sizes) - 1)] = s.List({-1});
  return s.Add(ReshapeDescriptor{}, {s.Transpose(s.Add(flatten, {x}), order), s.Join(sizes)});
}

/// A random layer of the kinds that the passes rearrange. Some draws don't fit the input, and throw.
Value AddRandomLayer(Sketch& s, Value x, Value other) {
  const Shape shape = s.Evaluate(x).info.shape;
  const int64_t axis = s.Between(0, std::max<int64_t>(std::ssize(shape) - 1, 0));
  const auto index = static_cast<size_t>(axis);
  if (shape.empty()) return s.Add(UnsqueezeDescriptor{{0, 1}}, {x});
  Producers sizes;
  for (const int64_t each : s.Between(0, 1) == 0 ? s.Shuffled(AllAxes(shape.size())) : AllAxes(shape.size())) {
    sizes.emplace_back(s.Size(x, each));
  }
  ReshapeDescriptor regroup{.shape = Ints(index, 0), .zeroCopiesInput = true};
  regroup.shape.insert(regroup.shape.end(), {s.Between(1, 3), -1});
  if (s.Between(0, 1) == 0) std::swap(regroup.shape.end()[-1], regroup.shape.end()[-2]);
  // clang-format off
  switch (s.Between(0, 21)) {
    case 0: return s.Activate(ActivationFunction::Tanh, x);
    case 1: return s.Plus(x, other);
    case 2: return s.Times(x, s.Weights({shape.begin() + axis, shape.end()}));
    case 3: return s.Join({x, s.Between(0, 1) == 0 ? x : other}, axis);
    case 4: return &s.AddLayer(SplitDescriptor{axis}, {x}).GetOutputSlot(static_cast<size_t>(s.Between(0, 1)));
    case 5: return s.Add(SliceDescriptor{{s.Between(-2, 1)}, {s.Between(0, 1) == 0 ? 2 : INT64_MAX}, {axis}}, {x});
    case 6: return s.Add(PadDescriptor{{1}, {0}, {axis}}, {x});
    case 7: return s.Mean(x, {axis}, s.Between(0, 1) == 0);
    case 8: return s.Add(SoftmaxDescriptor{axis}, {x});
    case 9: return s.Add(GatherDescriptor{axis}, {x, s.Reshape(s.List({-1}), Shape(static_cast<size_t>(s.Between(0, 2)), 1))});
    case 10: return s.Add(UnsqueezeDescriptor{{axis}}, {x});
    case 11: return s.Add(SqueezeDescriptor{{axis}}, {x});
    case 12: case 13: return s.Add(regroup, {x});
    case 14: return s.Add(ReshapeDescriptor{}, {x, s.Join(sizes)});
    case 15: return s.Minus(s.Add(BroadcastDescriptor{}, {other, s.Join(sizes)}), x);
    case 16: case 17: return FlattenAndRestore(s, x, axis);
    default: return s.Transpose(x, s.Shuffled(AllAxes(shape.size())));
  }
  // clang-format on
}

TEST(Optimize, KeepsTheResultsOfRandomRearrangements) {
  for (unsigned seed = 0; seed < 250; ++seed) {
    SCOPED_TRACE(seed);
    Sketch s(seed);
    Shape shape(static_cast<size_t>(s.Between(2, 4)));
    for (int64_t& size : shape) size = s.Between(1, 4) * (s.Between(0, 2) == 0 ? -1 : 1);
    std::vector<Value> tensors = {s.Input(shape), s.Input(shape)};
    const auto pick = [&](int64_t reach) { return tensors.end()[-s.Between(1, std::min(reach, std::ssize(tensors)))]; };
    while (tensors.size() < 14) {
      try {
        Value next = AddRandomLayer(s, pick(2), pick(5));
        if (Volume(s.Evaluate(next).info.shape) < 500) tensors.push_back(next);
      } catch (const Error&) {
        s.RemoveUnevaluated();
      }
    }
    s.Check({pick(6), tensors.end()[-2], tensors.back()}, {.debug = seed % 8 == 0});
  }
}

}  // namespace
}  // namespace weft::optimizer_test
