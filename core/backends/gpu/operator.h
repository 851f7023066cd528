// How GpuAcc runs one kind of layer.
//
// Most layers are *formulas*: a WGSL function that gives the element at any index from its inputs' elements. Whatever
// reads the result can call that function, and then the layer needs no dispatch and no memory. The rest are *heads*,
// whose threads work together, in dispatches of their own. A partition has one head at most, unless they are all small.
// The formulas before it run as it reads, and the chain after it as it writes.
#pragma once

#include "backends/gpu/planner.h"

namespace weft::gpu {

/// For Operator::countReads: the input must lie in a buffer.
inline constexpr double kNeedsBuffer = 1e30;

/// It has `define`, or `plan`, or both if it is a formula that can do better alone.
struct Operator {
  /// Asked before there are inputs, so sizes may be open. No tensor is empty, and none is float64 or uint64.
  bool (*supports)(const Operation&) = nullptr;
  /// Otherwise `supports` is asked only if all ranks are known.
  bool acceptsUnknownRank = false;

  /// Adds the formula as a function `(i: u32) -> vec4`, and returns its name. For four lanes it may return nothing,
  /// and is then called four times with one. An index past the end may give anything. It should not return early: a
  /// formula is copied to each call, and SwiftShader takes minutes over many such copies.
  std::string (*define)(Kernel&, const Operation&, Lanes) = nullptr;
  /// Lists the dispatches for the present shapes.
  void (*plan)(Planner&, const Operation&) = nullptr;

  /// Called at load for each constant input. It returns what to upload in its place, or a tensor without memory to have
  /// it uploaded as it is. Only constants of under a kilobyte stay readable on the host afterwards.
  Tensor (*pack)(const Operation&, size_t slot) = nullptr;

  /// Estimates that decide what is fused: how often each element of an input is read, and for a formula how many reads
  /// and the like one element takes. Both are 1 if null.
  double (*countReads)(const Operation&, size_t slot) = nullptr;
  double (*countSteps)(const Operation&) = nullptr;
  /// Whether a chain may follow. If so, the output can only be written, and each element only once.
  bool takesChain = true;
  /// Asked at load, while constants can be read: whether a head's values allow a shortcut. Planner keeps the answer.
  bool (*allowsShortcut)(const Operation&) = nullptr;
  /// What one of its kernels binds besides the layer's tensors: scratch tensors, and one each for tables and indices.
  int extraBindings = 0;
  /// More or fewer for this layer, as when it leaves out an output that nothing reads.
  int (*countOtherBindings)(const Operation&) = nullptr;
  /// The size of what `pack` makes of a constant, if that differs. It is 0 for one that goes into another.
  int64_t (*countPackedBytes)(const Operation&, size_t slot) = nullptr;
};

/// Null if GpuAcc has none. The links of chains have none either.
const Operator* FindOperator(const Operation& operation);

/// Whether none is empty, float64 or uint64.
bool HasPlainTensors(const Operation& operation);
bool IsTranspose(const Layer& layer);
bool IsConstant(const Operation& operation, size_t slot);
/// Whether an input is read by kernels, and doesn't supply a field.
bool HoldsElements(const Operation& operation, size_t slot);
/// Whether kernels read it exactly. They hold integers in 32 bits, so an int64 must be known to fit, as an index does.
bool IsReadExactly(const OutputSlot& tensor);
/// The same for all of a layer's inputs.
bool AreReadExactly(const Operation& operation);
/// For estimates: the number of elements, with a guess for each open size.
double GuessVolume(const Shape& shape, size_t first = 0, size_t last = SIZE_MAX);
/// For Operator::countReads, where each element of the result reads one of the input's.
double CountRepeats(const Operation& operation, size_t slot);

}  // namespace weft::gpu
