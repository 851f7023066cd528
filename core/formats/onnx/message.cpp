#include "formats/onnx/message.h"

#include <cstring>

#include "formats/onnx/protobuf.h"

namespace weft::onnx {

void FailForEncoding() { FailAsDamaged("it is cut short, or is not a valid protocol buffer"); }

int64_t TakeInteger(std::string_view& bytes) {
  const char* next = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(static_cast<size_t>(next - bytes.data()));
    return static_cast<int64_t>(value);
  } catch (const protozero::exception&) {
    FailForEncoding();
  }
}

void Message::ForEachEntry(Tag tag, const std::function<void(std::string_view, bool)>& visit) const {
  try {
    for (protozero::pbf_reader reader(bytes_.data(), bytes_.size()); reader.next();) {
      const bool isPacked = reader.wire_type() == protozero::pbf_wire_type::length_delimited;
      const std::string_view rest = bytes_.substr(bytes_.size() - reader.length());
      std::string_view entry = rest;
      // Checked here, since a length near 4 GB would wrap protozero's pointers in a 32-bit build.
      if (isPacked && static_cast<uint64_t>(TakeInteger(entry)) > rest.size()) FailForEncoding();
      const bool isWanted = reader.tag() == tag;
      reader.skip();
      entry.remove_suffix(reader.length());
      if (isWanted) visit(entry, isPacked);
    }
  } catch (const protozero::exception&) {
    FailForEncoding();
  }
}

bool Message::Has(Tag tag) const {
  bool found = false;
  ForEachEntry(tag, [&](std::string_view, bool) { found = true; });
  return found;
}

int64_t Message::GetInt(Tag tag) const {
  const Ints values = GetInts(tag);
  return values.empty() ? 0 : values.back();
}

std::string_view Message::GetText(Tag tag) const {
  const Names texts = GetTexts(tag);
  return texts.empty() ? "" : texts.back();
}

Ints Message::GetInts(Tag tag) const {
  Ints values;
  ForEachEntry(tag, [&](std::string_view bytes, bool) {
    while (!bytes.empty()) values.push_back(TakeInteger(bytes));
  });
  return values;
}

Reals Message::GetFloats(Tag tag) const {
  Reals values;
  ForEachEntry(tag, [&](std::string_view bytes, bool) {
    float value = 0;
    if (bytes.size() % sizeof(value) != 0) FailForEncoding();
    for (; !bytes.empty(); bytes.remove_prefix(sizeof(value))) {
      std::memcpy(&value, bytes.data(), sizeof(value));
      values.push_back(value);
    }
  });
  return values;
}

Names Message::GetTexts(Tag tag) const {
  Names texts;
  ForEachEntry(tag, [&](std::string_view bytes, bool isPacked) {
    if (!isPacked) FailForEncoding();
    texts.push_back(bytes);
  });
  return texts;
}

std::vector<Message> Message::GetMessages(Tag tag) const {
  const Names texts = GetTexts(tag);
  return {texts.begin(), texts.end()};
}

}  // namespace weft::onnx
