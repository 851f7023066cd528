// What the lowering of one ONNX operator sees.
#pragma once

#include <span>

#include "formats/common/composer.h"
#include "formats/onnx/message.h"

namespace weft::onnx {

using common::Composer;
using common::KnownScalar;
using common::Operand;
using common::PositionOf;
using common::RankOf;
using common::SizeAt;
using common::TypeOf;
using common::Values;

class Scope;

/// Every attribute must be asked for by the lowering, or the load fails with its name.
class Node : public Composer {
 public:
  struct Attribute {
    std::string_view name;
    Message message;
    bool isRead = false;
  };

  Node(Scope& scope, Message message);

  /// The version of the operator's domain that the model imports.
  int64_t Opset() const;
  Scope& GetScope() const { return *scope_; }
  const std::string& GetName() const { return name_; }

  /// Throws if the input is missing.
  Value Input(size_t index = 0) const;
  /// Null if it is missing.
  Value OptionalInput(size_t index) const;
  /// Also null if it has no elements, which is how some exporters leave one out.
  Value NonEmptyInput(size_t index) const;
  /// Refuses the node if it has any input from this index on, since the lowering would ignore it.
  void RefuseInputsFrom(size_t first) const;
  /// A list of integers that is an input from opset `since` on, and an attribute before. Null if it is missing.
  Value ListInput(size_t index, std::string_view attribute, int64_t since);

  std::string_view OutputName() const { return outputNames.empty() ? "" : outputNames.front(); }
  bool WantsOutput(size_t index) const { return index < outputNames.size() && !outputNames[index].empty(); }
  /// For outputs other than the first, which the lowering returns.
  void SetOutput(size_t index, Value value);
  /// Sets all of them, and returns the first.
  Value SetOutputs(const Values& values);

  bool Has(std::string_view name) const;
  /// Without a fallback, the attribute must be there.
  int64_t GetInt(std::string_view name, std::optional<int64_t> fallback = {});
  double GetReal(std::string_view name, std::optional<double> fallback = {});
  bool GetFlag(std::string_view name, bool fallback = false);
  std::string_view GetText(std::string_view name, std::string_view fallback = "");
  DataType GetType(std::string_view name, std::optional<DataType> fallback = {});
  /// These are empty if the attribute is missing.
  Ints GetInts(std::string_view name);
  Reals GetReals(std::string_view name);
  Names GetTexts(std::string_view name);
  /// A dense or a sparse one.
  Tensor GetTensor(std::string_view name);
  Message GetGraph(std::string_view name);
  /// The position of a text attribute in "first, second, third|alias". The first is the default.
  size_t GetChoice(std::string_view name, std::string_view choices);
  /// For attributes that have no bearing on the result: "momentum, seed".
  void Ignore(std::string_view names);
  /// Throws Unsupported.
  [[noreturn]] static void Refuse(std::string_view what);

  /// As a custom operator gets them.
  Attributes GetAllAttributes();

  Values inputs;
  Names outputNames;
  Values outputs;
  std::vector<Attribute> attributes;

 private:
  enum class Kind : uint8_t { Unset, Real, Int, Text, Tensor, Graph, Reals, Ints, Texts, SparseTensor = 11 };

  static Kind KindOf(Message attribute);
  std::optional<Message> Find(std::string_view name, Kind kind, bool isRequired = false);

  Scope* scope_;
  Message message_;
  std::string name_;
};

/// Adds an operator's layers and returns its first output.
struct Lowering {
  /// With its domain in front, unless that is the standard one: "Conv", "com.microsoft.Gelu".
  std::string_view name;
  Value (*lower)(Node&);
};

}  // namespace weft::onnx
