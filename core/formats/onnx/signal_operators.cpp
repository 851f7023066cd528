#include <numbers>

#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum DataType;
using enum UnaryOperation;

/// a0 - a1 cos(x) + a2 cos(2x), over one period.
Value CosineWindow(Node& node, double a0, double a1, double a2) {
  Value period = node.Minus(node.Cast(node.Input(), Float64), node.GetFlag("periodic", true) ? 0 : 1);
  Value x = node.Over(node.Times(node.Cast(node.Count(node.Input()), Float64), 2 * std::numbers::pi), period);
  Value window = node.Minus(a0, node.Times(node.Unary(Cos, x), a1));
  if (a2 != 0) window = node.Plus(window, node.Times(node.Unary(Cos, node.Times(x, 2)), a2));
  return node.Cast(window, node.GetType("output_datatype", Float32));
}

Value HammingWindow(Node& node) {
  if (node.Opset() < 29) return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
  return CosineWindow(node, node.GetReal("alpha", 0.54F), node.GetReal("beta", 0.46F), 0);
}

Value Dft(Node& node) {
  const FourierDescriptor fourier{.axis = node.Opset() < 20 ? node.GetInt("axis", 1) : -2,
                                  .inverse = node.GetFlag("inverse"),
                                  .oneSided = node.GetFlag("onesided")};
  return node.Add(fourier, node.Input(), node.OptionalInput(1), node.OptionalInput(2));
}

Value Stft(Node& node) {
  // PyTorch leaves out the axis of the real and imaginary parts.
  Value signal = RankOf(node.Input()) == 2 ? node.Unsqueeze(node.Input(), 2) : node.Input();
  Value step = node.Cast(node.Input(1), Int64);
  Value window = node.OptionalInput(2);
  Value length = window != nullptr ? node.Size(window, 0) : node.OptionalInput(3);
  length = length != nullptr ? node.Cast(length, Int64) : node.Size(signal, 1);
  Value count = node.Plus(node.Over(node.Minus(node.Size(signal, 1), length), step), 1);
  Value frames =
      node.Gather(signal, node.Plus(node.Unsqueeze(node.Times(node.Count(count), step), 1), node.Count(length)), 1);
  if (window != nullptr) frames = node.Times(frames, node.Unsqueeze(window, 1));
  return node.Add(FourierDescriptor{.oneSided = node.GetFlag("onesided", true)}, frames);
}

// Triangles over the frequency bins, whose corners are equally far apart on the mel scale.
Value MelWeightMatrix(Node& node) {
  using enum ComparisonOperation;
  constexpr double kKneeHertz = 700;
  const auto real = [&](size_t input) { return node.Cast(node.Input(input), Float64); };
  const auto toMel = [&](Value hertz) { return node.Unary(Log, node.Plus(node.Over(hertz, kKneeHertz), 1)); };
  Value corners = node.Plus(real(0), 2);
  Value low = toMel(real(3));
  Value mels = node.Plus(
      node.Times(node.Cast(node.Count(corners), Float64), node.Over(node.Minus(toMel(real(4)), low), corners)), low);
  Value hertz = node.Times(node.Minus(node.Unary(Exp, mels), 1), kKneeHertz);
  Value bins = node.Unary(Floor, node.Over(node.Times(hertz, node.Plus(real(1), 1)), real(2)));
  Value peak = node.Slice(bins, 0, 1, -1);
  Value bin = node.Unsqueeze(node.Cast(node.Count(node.Plus(node.Over(node.Input(1), 2), 1)), Float64), 1);
  Value foot =
      node.Select(node.Compare(Less, bin, peak), node.Slice(bins, 0, 0, -2), node.Slice(bins, 0, 2, Node::kEnd));
  Value width = node.Binary(BinaryOperation::Maximum, node.Unary(Abs, node.Minus(foot, peak)), 1);
  Value weights = node.Clamp(node.Minus(1, node.Over(node.Unary(Abs, node.Minus(bin, peak)), width)), 0, 1);
  return node.Cast(weights, node.GetType("output_datatype", Float32));
}

constexpr Lowering kLowerings[] = {
    {"BlackmanWindow", [](Node& node) { return CosineWindow(node, 0.42, 0.5, 0.08); }},
    {"DFT", Dft},
    {"HammingWindow", HammingWindow},
    {"HannWindow", [](Node& node) { return CosineWindow(node, 0.5, 0.5, 0); }},
    {"MelWeightMatrix", MelWeightMatrix},
    {"STFT", Stft},
};

}  // namespace

std::span<const Lowering> SignalLowerings() { return kLowerings; }

}  // namespace weft::onnx
