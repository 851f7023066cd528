#include "formats/tflite/rare/options.h"

#include <flatbuffers/flexbuffers.h>

#include <cmath>

namespace weft::tflite {
namespace {

/// Flattened, so that the checks of the kind leave out FlexBuffers' code for parsing text.
[[gnu::flatten, gnu::noinline]] std::optional<double> NumberIn(const flexbuffers::Reference& value) {
  if (value.GetType() == flexbuffers::FBT_FLOAT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_INT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_UINT) return value.AsDouble();
  if (value.GetType() == flexbuffers::FBT_BOOL) return value.AsBool() ? 1 : 0;
  return {};
}

}  // namespace

Ints AxisList(const flatbuffers::Vector<int64_t>* list) {
  Require(CountOf(list) <= 2 * kMaxRank, "a list in its options is too long");
  // The verifier doesn't check that they are aligned.
  Ints values(CountOf(list));
  if (list != nullptr) CopyBytes(values.data(), list->Data(), values.size() * sizeof(int64_t));
  for (int64_t& value : values) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
  return values;
}

Ints AxisList(const flatbuffers::Vector<int64_t>* list, size_t count, int64_t fallback) {
  const Ints values = CountOf(list) > 0 ? AxisList(list) : Ints(count, fallback);
  Require(values.size() == count, "the list ", values, " must have ", count, " entries");
  return values;
}

CustomOptions::CustomOptions(const Node& node) {
  // Verifying can take time by the square of the size, so that is what counts towards the file's allowance.
  constexpr size_t kMostBytes = 1 << 15;
  constexpr size_t kFreeSteps = 256;
  const std::span<const std::byte> bytes = node.customOptions;
  Require(bytes.size() <= kMostBytes, "its options can have at most ", kMostBytes, " bytes");
  node.file->expansion.ChargeBytes(bytes.size(), bytes.size() / kFreeSteps);
  // A copy is aligned.
  const auto* first = reinterpret_cast<const uint8_t*>(bytes.data());
  bytes_.assign(first, first + bytes.size());
  Require(flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size()), "its options are damaged");
}

double CustomOptions::Number(const char* key, std::optional<double> fallback) const {
  const flexbuffers::Reference value = flexbuffers::GetRoot(bytes_).AsMap()[key];
  const std::optional<double> number = value.IsNull() ? fallback : NumberIn(value);
  Require(number && std::isfinite(*number), "the option ", key, " must be a number");
  return *number;
}

int64_t CustomOptions::Size(const char* key) const {
  const int64_t size = TruncateToInteger(Number(key));
  Require(size >= 1 && size <= kMaxWindowValue, "the option ", key, " can't be ", size);
  return size;
}

Ints CustomOptions::List(const char* key) const {
  const flexbuffers::TypedVector list = flexbuffers::GetRoot(bytes_).AsMap()[key].AsTypedVector();
  Ints values;
  for (size_t i = 0; i < list.size(); ++i) values.push_back(TruncateToInteger(NumberIn(list[i]).value_or(-1)));
  Require(!values.empty(), "the option ", key, " must be a list of numbers");
  return values;
}

}  // namespace weft::tflite
