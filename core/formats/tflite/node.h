// What the lowering of one TFLite operator sees.
#pragma once

#include <span>
#include <string_view>

#include "formats/common/lstm.h"
#include "formats/tflite/file.h"

namespace weft::tflite {

using common::Composer;
using common::RankOf;
using common::SizeAt;

/// The file's graphs, for the operators that call them.
class Graphs {
 public:
  virtual ~Graphs() = default;
  /// Adds a graph's layers to a network, or if that is null to the operator's own, and returns its outputs.
  virtual std::vector<Value> Inline(int64_t graph, Network* network, const std::vector<Value>& arguments) const = 0;
  /// Whether the graph's output at this position is its input there.
  virtual bool PassesOn(int64_t graph, size_t position) const = 0;
};

class Node : public Composer {
 public:
  Node(const Composer& composer, const Operator& entry) : Composer(composer), entry_(&entry) {}

  const Operator& Entry() const { return *entry_; }

  /// Throws if the input is missing.
  Value Input(size_t index = 0) const;
  /// Null if it is missing.
  Value OptionalInput(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  /// Throws if any is missing.
  const std::vector<Value>& RequiredInputs() const;
  bool IsKnown(size_t index) const { return Input(index)->known.HasMemory(); }
  size_t InputRank(size_t index = 0) const { return static_cast<size_t>(RankOf(Input(index))); }
  /// As int64, whether or not it is known at load.
  Value InputList(size_t index) const { return Cast(Input(index), DataType::Int64); }
  /// Throws unless it is fixed.
  const Shape& InputShape(size_t index = 0) const;
  /// The shape of an input that must have this many axes.
  const Shape& InputShape(size_t index, size_t rank) const;
  /// The values of an input that must be known at load, and that must number `count` if that is given.
  Ints InputInts(size_t index, std::optional<size_t> count = {}) const;

  /// Axes of the first input, each once.
  Ints DistinctAxes(const Ints& axes) const;
  /// An optional input as a list, since a bias may have further axes of size 1.
  Value Bias(size_t index) const;

  /// All at their defaults if the file has none.
  template <class T>
  const T& GetOptions() const {
    return *static_cast<const T*>(OptionsOfKind(OptionsTraits<T>::enum_value));
  }

  Value Activate(Activation activation, Value input) const;

  /// A variable is null, unless it is exposed. The imaginary part of a complex input follows its real part.
  std::vector<Value> inputs;
  std::vector<const TensorEntry*> inputTensors;
  std::span<const std::byte> customOptions;
  const Graphs* graphs = nullptr;
  File* file = nullptr;
  /// As the file declares them. Converters leave stale shapes behind, so those are inferred where they can be.
  std::vector<TensorInfo> outputInfos;

 private:
  const void* OptionsOfKind(Options kind) const;

  const Operator* entry_;
};

/// Adds an operator's layers and returns its output or outputs. One of the two functions is set.
struct Lowering {
  enum Kind : uint8_t {
    Plain,
    /// It gets quantized tensors as integers, and may have no outputs.
    Raw,
    /// It runs over a whole sequence. Its variable tensors are kept between runs if they are exposed.
    Sequence,
    /// It takes one step in each run, so its variable tensors are always kept.
    Step,
  };

  bool HasVariables() const { return kind >= Sequence; }

  std::string_view name;
  Value (*lowerOne)(const Node&) = nullptr;
  std::vector<Value> (*lowerMany)(const Node&) = nullptr;
  Kind kind = Plain;
};

// What common operators share with rare ones.

/// Runs one of two graphs on the inputs that follow the condition.
std::vector<Value> LowerIf(const Node& node, int64_t thenGraph, int64_t elseGraph);
/// Takes the weights and states from inputs that are laid out as UNIDIRECTIONAL_SEQUENCE_LSTM's. Gives every step's
/// hidden state, and then the new values of those states that are exposed variables.
std::vector<Value> LowerLstm(const Node& node, common::Lstm lstm);
/// Combines the rows of input 0 that have the same id in input 1. A segment with no rows is `empty`.
Value LowerSegments(const Node& node, ScatterOperation operation, double empty);
/// A transposed convolution with the descriptor's strides and dilations. The padding is that of the convolution which
/// would take `output` back to the input.
Value SpreadTo(const Node& node, TransposeConvolutionDescriptor descriptor, const Producers& inputs,
               const Shape& output, bool isSame);

std::span<const Lowering> ControlFlowLowerings();
std::span<const Lowering> DetectionLowerings();
std::span<const Lowering> ImageLowerings();
std::span<const Lowering> LogicLowerings();
std::span<const Lowering> MathLowerings();
std::span<const Lowering> SequenceLowerings();
std::span<const Lowering> ShapeLowerings();

}  // namespace weft::tflite
