// The options of rare operators. The core's verifier has not looked at them, so each is verified as it is read.
#pragma once

#include "formats/tflite/node.h"
#include "tflite_rare_generated.h"

namespace weft::tflite {

/// One of the file's tables, with the fields that tflite_rare.fbs gives it.
template <class View, class Table>
const View& Verified(const File& file, const Table& table) {
  const auto& view = reinterpret_cast<const View&>(table);
  flatbuffers::Verifier verifier = common::VerifierFor(file.Bytes());
  Require(view.Verify(verifier), "its options are damaged");
  return view;
}

/// Throws if the operator has none, or another's.
template <class T>
const T& RareOptionsOf(const Node& node) {
  const auto& entry = Verified<rare::Operator>(*node.file, node.Entry());
  const T* options = nullptr;
  if constexpr (rare::OptionsTraits<T>::enum_value != rare::Options::NONE) {
    options = entry.template options_as<T>();
  } else {
    options = entry.template more_options_as<T>();
  }
  Require(options != nullptr, "its options are missing, or are those of another operator");
  return *options;
}

/// A list with up to two entries for each axis of a tensor. Like Node::InputInts, it clamps them to 32 bits.
Ints AxisList(const flatbuffers::Vector<int64_t>* list);
/// The same for a list that must have `count` entries, and that may be left out if they are all `fallback`.
Ints AxisList(const flatbuffers::Vector<int64_t>* list, size_t count, int64_t fallback);

/// The options of a custom operator that writes them as a FlexBuffer's map.
class CustomOptions {
 public:
  explicit CustomOptions(const Node& node);

  double Number(const char* key, std::optional<double> fallback = {}) const;
  /// A whole number from 1 to kMaxWindowValue.
  int64_t Size(const char* key) const;
  Ints List(const char* key) const;

 private:
  std::vector<uint8_t> bytes_;
};

}  // namespace weft::tflite
