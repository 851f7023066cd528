#include <bit>
#include <numbers>

#include "formats/onnx/operators.h"
#include "formats/onnx/random.h"

namespace weft::onnx {
namespace {

/// A tensor of the result's shape, and of its type unless `dtype` is given.
Value TemplateOf(Node& node) {
  return node.inputs.empty() ? node.Fill(node.List(node.GetInts("shape")), 0, DataType::Float32) : node.Input();
}

Value Stretch(Node& node, Value noise, double scale, double shift, DataType fallback) {
  const DataType type = node.GetType("dtype", fallback);
  Require(IsFloat(type), "the result must be of a float type, but is ", type);
  return node.Cast(node.Plus(node.Times(noise, scale), shift), type);
}

Value Uniform(Node& node) {
  Value like = TemplateOf(node);
  const double low = node.GetReal("low", 0);
  return Stretch(node, node.Add(NoiseOf(node), like), node.GetReal("high", 1) - low, low, TypeOf(like));
}

/// By the Box-Muller transform.
Value Normal(Node& node) {
  using enum UnaryOperation;
  Value like = TemplateOf(node);
  RandomDescriptor noise = NoiseOf(node);
  Value radius = node.Unary(Sqrt, node.Times(node.Unary(Log, node.Add(noise, like)), -2));
  // A node's seed is a float32, so this one is no other node's.
  if (noise.seed) noise.seed = std::bit_cast<double>(std::bit_cast<uint64_t>(*noise.seed) ^ 1U);
  Value cosine = node.Unary(Cos, node.Times(node.Add(noise, like), 2 * std::numbers::pi));
  return Stretch(node, node.Times(radius, cosine), node.GetReal("scale", 1), node.GetReal("mean", 0), TypeOf(like));
}

constexpr Lowering kLowerings[] = {
    {"RandomNormal", Normal},
    {"RandomNormalLike", Normal},
    {"RandomUniform", Uniform},
    {"RandomUniformLike", Uniform},
};

}  // namespace

std::span<const Lowering> RandomLowerings() { return kLowerings; }

}  // namespace weft::onnx
