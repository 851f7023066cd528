// ONNX is read in place: a message is a view of the file, and a field is found when it is asked for.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/check.h"

namespace weft::onnx {

/// The numbers of the fields that we read, from onnx.proto.
// clang-format off
namespace model_field { enum : uint8_t { IrVersion = 1, Graph = 7, Opsets = 8, Functions = 25 }; }
namespace opset_field { enum : uint8_t { Domain = 1, Version = 2 }; }
namespace graph_field { enum : uint8_t { Nodes = 1, Initializers = 5, Inputs = 11, Outputs = 12, SparseInitializers = 15 }; }
namespace node_field { enum : uint8_t { Inputs = 1, Outputs, Name, Operator, Attributes, Domain = 7, Overload }; }
namespace attribute_field { enum : uint8_t {
  Name = 1, Real, Int, Text, Tensor, Graph, Reals, Ints, Texts, Type = 20, Reference, SparseTensor }; }
namespace function_field { enum : uint8_t {
  Name = 1, Inputs = 4, Outputs, Attributes, Nodes, Opsets = 9, Domain, Defaults, Overload = 13 }; }
namespace tensor_field { enum : uint8_t {
  Dims = 1, Type, Segment, Floats, Int32s, Int64s = 7, Name, Raw, Doubles, Uint64s, External = 13, Location }; }
namespace sparse_field { enum : uint8_t { Values = 1, Indices, Dims }; }
namespace entry_field { enum : uint8_t { Key = 1, Value }; }
namespace value_field { enum : uint8_t { Name = 1, Type }; }
namespace type_field { enum : uint8_t { Tensor = 1, ElementType = 1, Shape = 2, Dims = 1, Size = 1, SizeName = 2 }; }
// clang-format on

using Names = std::vector<std::string_view>;

template <class... Pieces>
[[noreturn]] void FailAsDamaged(const Pieces&... message) {
  Fail(ErrorCode::InvalidModel, "the ONNX model is damaged: ", message...);
}

[[noreturn]] void FailForEncoding();

/// Takes a variable-length integer off the front.
int64_t TakeInteger(std::string_view& bytes);

/// A protocol buffer. A field that it lacks reads as zero or empty, and bytes that make no sense throw InvalidModel.
class Message {
 public:
  using Tag = uint32_t;

  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  size_t ByteCount() const { return bytes_.size(); }
  bool Has(Tag tag) const;
  int64_t GetInt(Tag tag) const;
  std::string_view GetText(Tag tag) const;
  Message GetMessage(Tag tag) const { return Message(GetText(tag)); }

  Ints GetInts(Tag tag) const;
  Reals GetFloats(Tag tag) const;
  Names GetTexts(Tag tag) const;
  std::vector<Message> GetMessages(Tag tag) const;
  /// The bytes of every entry of a field, as they lie in the file. A packed list is one entry.
  void ForEachEntry(Tag tag, const std::function<void(std::string_view bytes, bool isPacked)>& visit) const;

 private:
  std::string_view bytes_;
};

}  // namespace weft::onnx
