#pragma once

#include <functional>

#include "dice.h"

namespace weft::testing {

/// One random network, which is run on the backend under test and held to CpuRef.
class Trial : public Dice {
 public:
  explicit Trial(unsigned seed) : Dice(seed) {}

  /// In some trials, its dimensions are declared open.
  Layer* Input(const Shape& shape, double spread = 1) { return Input(RandomTensor(shape, spread)); }
  Layer* Input(const Tensor& value);
  Layer* FixedInput(const Tensor& value);
  Layer* Constant(const Shape& shape, double spread = 1);
  Layer* InputOrConstant(const Shape& shape) { return OneIn(2) ? Input(shape) : Constant(shape); }
  /// Of a layer's first output, for the inputs so far.
  Shape ShapeOf(const Layer* layer) const;

  /// Up to a few element-wise layers, with operands that broadcast in any way.
  Layer* AddRandomChain(Layer* layer);
  /// Makes each of the layer's outputs an output of the network, and compares them.
  void Check(const Layer* layer);
  /// After a check: the type of what a layer reads, in the network as it is optimized for that backend.
  DataType InputTypeOnceOptimized(const Layer& layer, size_t input) const;

  Network network;
  /// Each element may be off by this share of 1 plus its own size.
  double tolerance = 2e-5;
  /// Of the last check, without copies from a device.
  std::vector<LayerProfile> profile;
  bool allowsOpenDimensions = true;
  /// For TargetAt. Random if unset.
  std::optional<int64_t> lastTarget;

 private:
  /// The same cases test CpuAcc and GpuAcc. Each has a program, which defines these two, ChooseSeeds and HasGpuFloats.
  void CheckBackend();
  std::shared_ptr<const Backend> CreateLastBackend() const;

  /// Returns the run's profile.
  std::vector<LayerProfile> RunAndCompare(Runtime& runtime, OptimizedNetwork optimized) const;

  BoundTensors inputs_;
  BoundTensors expected_;
};

struct Seeds {
  unsigned first;
  unsigned count;
};

/// A GPU may take a subnormal number for 0, and has no doubles to work out a power in.
bool HasGpuFloats();

/// For a test that asks for this many.
Seeds ChooseSeeds(unsigned count);

/// Runs a trial for each seed, until one fails.
void ForEachSeed(unsigned count, const std::function<void(Trial&)>& body);

}  // namespace weft::testing
