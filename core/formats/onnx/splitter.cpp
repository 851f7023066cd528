// Walks the protocol buffer as it arrives, which protozero can't do. It goes into the messages that lead to tensors.
#include "formats/onnx/splitter.h"

#include <array>
#include <cstring>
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

enum class Kind : uint8_t { Other, Model, Function, Graph, Node, Attribute, Tensor, Elements, List };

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
      {Tensor, tensor_field::Raw, Elements},      {Tensor, tensor_field::Floats, Elements},
      {Attribute, attribute_field::Reals, List},  {Attribute, attribute_field::Ints, List},
      {Attribute, attribute_field::Texts, List}};
  for (const Field& field : kFields) {
    if (field.owner == owner && field.tag == tag) return field.kind;
  }
  return Other;
}

/// As a variable-length integer that fills these bytes, with zeros to pad it.
void WriteLength(std::span<std::byte> bytes, size_t length) {
  for (size_t i = 0; i < bytes.size(); ++i, length >>= kBitsPerByte)
    bytes[i] = static_cast<std::byte>((length % kMoreBit) | (i + 1 < bytes.size() ? kMoreBit : 0));
}

constexpr std::byte KeyOf(uint64_t tag, WireType type) {
  return static_cast<std::byte>((tag << kTagShift) | static_cast<uint8_t>(type));
}

/// Writers give each number of an attribute's list a key of its own, and a forest has millions. Each search for a field
/// would step through them all, so this packs the numbers at the start of the bytes into one entry. Returns the new
/// size.
size_t PackList(std::span<std::byte> bytes) {
  constexpr size_t kHeaderBytes = 6;
  const std::byte key = bytes[0];
  const bool areFloats = key == KeyOf(attribute_field::Reals, WireType::fixed32);
  if (!areFloats && key != KeyOf(attribute_field::Ints, WireType::varint)) return bytes.size();
  // 0 if there is no whole entry of the list.
  const auto endOfEntry = [&](size_t start) -> size_t {
    size_t last = start + (areFloats ? sizeof(float) : 1);
    while (!areFloats && last < bytes.size() && bytes[last] >= std::byte{kMoreBit}) ++last;
    return last < bytes.size() && bytes[start] == key ? last + 1 : 0;
  };
  size_t from = 0;
  // The keys that go must make room for the header.
  for (size_t entry = 0; entry < kHeaderBytes; ++entry) {
    from = endOfEntry(from);
    if (from == 0) return bytes.size();
  }
  size_t length = from = 0;
  while (const size_t end = endOfEntry(from)) {
    while (++from < end) bytes[length++] = bytes[from];
  }
  std::memmove(&bytes[kHeaderBytes], bytes.data(), length);
  std::memmove(bytes.data() + kHeaderBytes + length, bytes.data() + from, bytes.size() - from);
  bytes[0] = KeyOf(static_cast<uint8_t>(key) >> kTagShift, WireType::length_delimited);
  WriteLength(bytes.subspan(1, kHeaderBytes - 1), length);
  return kHeaderBytes + length + bytes.size() - from;
}

class Splitter final : public common::Splitter {
 public:
  Stretch Next(ModelFiles& files) override {
    if (!fieldStart_) {
      while (!open_.empty() && open_.back().endInFile == files.own.Size()) Close(files.structure);
      fieldStart_ = files.structure.Bytes().size();
      return {1};
    }
    const std::span<std::byte> kept = files.structure.Bytes();
    // A field starts with a key, and most go on with a second integer. Their last bytes lack the top bit.
    std::string_view header(reinterpret_cast<const char*>(kept.data()) + *fieldStart_, kept.size() - *fieldStart_);
    if ((header.back() & kMoreBit) != 0 && header.size() < 2 * size_t{protozero::max_varint_length}) return {1};
    const auto key = static_cast<uint64_t>(TakeInteger(header));
    const uint64_t tag = key >> kTagShift;
    const Kind kind = KindOf(open_.empty() ? Kind::Model : open_.back().kind, tag);
    if (kind == Kind::List) {
      open_.back().listStart = *fieldStart_;
      return Keep(static_cast<uint64_t>(open_.back().endInFile - files.own.Size()), files);
    }
    const auto type = static_cast<WireType>(key % (1 << kTagShift));
    if (type == WireType::fixed32) return Keep(sizeof(uint32_t), files);
    if (type == WireType::fixed64) return Keep(sizeof(uint64_t), files);
    if (type != WireType::varint && type != WireType::length_delimited) FailForEncoding();
    if (header.empty()) return {1};
    const size_t lengthStart = kept.size() - header.size();
    const auto length = static_cast<uint64_t>(TakeInteger(header));
    if (type == WireType::varint) return Keep(0, files);

    const size_t keyStart = *fieldStart_;
    const Stretch whole = Keep(length, files);
    if (kind == Kind::Other || length < kLeastSplitBytes || open_.size() == kMaxDepth) return whole;
    const int64_t offset = files.own.Size();
    if (kind != Kind::Elements) {
      open_.push_back({kind, offset + whole.size, lengthStart, kept.size()});
      return {0};
    }
    const std::array newKey = {KeyOf(tag, WireType::fixed64)};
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
    /// These are offsets in the structure that is kept, and not in the file.
    size_t lengthStart;
    size_t contentStart;
    /// Where an attribute's list starts, or 0. All from there on is kept at once, since no weights follow a list.
    size_t listStart = 0;
  };

  /// The rest of the present field, which must lie within its message.
  Stretch Keep(uint64_t size, const ModelFiles& files) {
    const int64_t end = open_.empty() ? files.own.finalSize.value_or(kMaxFileBytes) : open_.back().endInFile;
    if (std::cmp_greater(size, end - files.own.Size())) FailForEncoding();
    fieldStart_.reset();
    return {static_cast<int64_t>(size)};
  }

  /// The message can only have shrunk, so its new length fits the bytes of the old one.
  void Close(common::GrowingBytes& kept) {
    const OpenMessage& message = open_.back();
    if (message.listStart != 0) kept.CutTo(message.listStart + PackList(kept.Bytes().subspan(message.listStart)));
    WriteLength(kept.Bytes().first(message.contentStart).subspan(message.lengthStart),
                kept.Bytes().size() - message.contentStart);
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
