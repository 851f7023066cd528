// What the lowering of one TFLite operator sees.
#pragma once

#include <span>
#include <string_view>

#include "base/check.h"
#include "base/shape.h"
#include "graph/builder.h"
#include "tflite_generated.h"

namespace weft::tflite {

class Node : public Builder {
 public:
  Node(const Builder& builder, const Operator& entry) : Builder(builder), entry_(&entry) {}

  /// Throws if the input is missing.
  Value Input(size_t index = 0) const;
  /// Null if it is missing.
  Value OptionalInput(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  /// Throws unless it is fixed.
  const Shape& InputShape(size_t index = 0) const;
  /// The shape of an input that must have this many axes.
  const Shape& InputShape(size_t index, size_t rank) const;
  /// The values of an input that must be known at load, and that must number `count` if that is given.
  Ints InputInts(size_t index, std::optional<size_t> count = {}) const;

  /// All at their defaults if the file has none.
  template <class T>
  const T& GetOptions() const {
    return *static_cast<const T*>(OptionsOfKind(OptionsTraits<T>::enum_value));
  }
  std::span<const std::byte> CustomOptions() const;

  Value Activate(Activation activation, Value input) const;

  std::vector<Value> inputs;
  /// As the file declares them. Converters leave stale shapes behind, so those are inferred where they can be.
  std::vector<TensorInfo> outputInfos;

 private:
  const void* OptionsOfKind(Options kind) const;

  const Operator* entry_;
};

/// Adds an operator's layers and returns its output or outputs. One of the two functions is set.
struct Lowering {
  std::string_view name;
  Value (*lowerOne)(const Node&) = nullptr;
  std::vector<Value> (*lowerMany)(const Node&) = nullptr;
};

std::span<const Lowering> ImageLowerings();
std::span<const Lowering> LogicLowerings();
std::span<const Lowering> MathLowerings();
std::span<const Lowering> ShapeLowerings();

/// A built-in operator's name in TFLite's schema, such as "CONV_2D", or a custom operator's own.
std::string NameOf(const OperatorCode& code);

Ints ToInts(const flatbuffers::Vector<int32_t>* list);

}  // namespace weft::tflite
