// Walks the protocol buffer as it arrives, which protozero can't do. It goes into the messages that lead to tensors.
#include "formats/onnx/splitter.h"

#include <array>
#include <utility>

#include "formats/onnx/message.h"
#include "formats/onnx/onnx_reader.h"
#include "formats/onnx/protobuf.h"

namespace weft::onnx {
namespace {

using common::ModelFiles;
using WireType = protozero::pbf_wire_type;

/// A shorter field stays in the structure as it is.
constexpr uint64_t kLeastSplitBytes = 256;
/// A graph, a node and an attribute for each subgraph, and a few more at each end.
constexpr size_t kMaxDepth = (3 * kMaxSubgraphDepth) + 8;
constexpr uint8_t kMoreBit = 0x80;
constexpr int kBitsPerByte = 7;
constexpr int kTagShift = 3;

enum class Kind : uint8_t { Other, Model, Function, Graph, Node, Attribute, Tensor, Elements };

Kind KindOf(Kind owner, uint64_t tag) {
  using enum Kind;
  struct Field {
    Kind owner;
    uint8_t tag;
    Kind kind;
  };
  static constexpr Field kFields[] = {
      {Model, model_field::Graph, Graph},         {Model, model_field::Functions, Function},
      {Function, function_field::Nodes, Node},    {Graph, graph_field::Nodes, Node},
      {Graph, graph_field::Initializers, Tensor}, {Node, node_field::Attributes, Attribute},
      {Attribute, attribute_field::Graph, Graph}, {Attribute, attribute_field::Tensor, Tensor},
      {Tensor, tensor_field::Raw, Elements},      {Tensor, tensor_field::Floats, Elements}};
  for (const Field& field : kFields) {
    if (field.owner == owner && field.tag == tag) return field.kind;
  }
  return Other;
}

class Splitter final : public common::Splitter {
 public:
  Stretch Next(ModelFiles& files) override {
    const std::span<std::byte> kept = files.structure.Bytes();
    if (!fieldStart_) {
      while (!open_.empty() && open_.back().endInFile == files.own.Size()) Close(kept);
      fieldStart_ = kept.size();
      return {1};
    }
    // A field starts with a key, and most go on with a second integer. Their last bytes lack the top bit.
    std::string_view header(reinterpret_cast<const char*>(kept.data()) + *fieldStart_, kept.size() - *fieldStart_);
    if ((header.back() & kMoreBit) != 0 && header.size() < 2 * size_t{protozero::max_varint_length}) return {1};
    const auto key = static_cast<uint64_t>(TakeInteger(header));
    const auto type = static_cast<WireType>(key % (1 << kTagShift));
    if (type == WireType::fixed32) return Keep(sizeof(uint32_t), files);
    if (type == WireType::fixed64) return Keep(sizeof(uint64_t), files);
    if (type != WireType::varint && type != WireType::length_delimited) FailForEncoding();
    if (header.empty()) return {1};
    const size_t lengthStart = kept.size() - header.size();
    const auto length = static_cast<uint64_t>(TakeInteger(header));
    if (type == WireType::varint) return Keep(0, files);

    const uint64_t tag = key >> kTagShift;
    const Kind kind = KindOf(open_.empty() ? Kind::Model : open_.back().kind, tag);
    const size_t keyStart = *fieldStart_;
    const Stretch whole = Keep(length, files);
    if (kind == Kind::Other || length < kLeastSplitBytes || open_.size() == kMaxDepth) return whole;
    const int64_t offset = files.own.Size();
    if (kind != Kind::Elements) {
      open_.push_back({kind, offset + whole.size, lengthStart, kept.size()});
      return {0};
    }
    const std::array newKey = {static_cast<std::byte>((tag << kTagShift) | static_cast<uint8_t>(WireType::fixed64))};
    files.structure.CutTo(keyStart);
    files.structure.Append(newKey);
    files.structure.Append(std::as_bytes(std::span(&offset, 1)));
    files.own.Want(offset, whole.size);
    return {whole.size, false};
  }

  void End(ModelFiles& files) override {
    if (!open_.empty() || fieldStart_ != files.structure.Bytes().size()) FailForEncoding();
    WantExternalData(files);
  }

 private:
  struct OpenMessage {
    Kind kind;
    int64_t endInFile;
    /// These two are offsets in the structure that is kept, and not in the file.
    size_t lengthStart;
    size_t contentStart;
  };

  /// The rest of the present field, which must lie within its message.
  Stretch Keep(uint64_t size, const ModelFiles& files) {
    const int64_t end = open_.empty() ? files.own.finalSize.value_or(kMaxFileBytes) : open_.back().endInFile;
    if (std::cmp_greater(size, end - files.own.Size())) FailForEncoding();
    fieldStart_.reset();
    return {static_cast<int64_t>(size)};
  }

  /// The message can only have shrunk, so its new length fits the bytes of the old one, with zeros to pad it.
  void Close(std::span<std::byte> kept) {
    const OpenMessage& message = open_.back();
    size_t length = kept.size() - message.contentStart;
    for (size_t i = message.lengthStart; i < message.contentStart; ++i, length >>= kBitsPerByte) {
      kept[i] = static_cast<std::byte>((length % kMoreBit) | (i + 1 < message.contentStart ? kMoreBit : 0));
    }
    open_.pop_back();
  }

  /// The messages that the next byte lies in, outermost first.
  std::vector<OpenMessage> open_;
  /// Where the field starts in the structure, while its key and length arrive.
  std::optional<size_t> fieldStart_;
};

}  // namespace

std::unique_ptr<common::Splitter> CreateSplitter() { return std::make_unique<Splitter>(); }

}  // namespace weft::onnx
