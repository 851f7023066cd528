#include "values.h"

#include <algorithm>

#include "base/check.h"
#include "graph/names.h"
#include "graph/quantizing.h"
#include "inspection/json.h"

namespace weft::js {
namespace {

constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

void AddDimension(TensorInfo& info, const val& size, std::string_view what) {
  info.dimensionNames.push_back(size.isString() ? size.as<std::string>() : "");
  if (!size.isString() && (!IsWholeNumber(size) || ToInteger(size, what) < kOpen)) {
    FailForValue(size, Text("a dimension of ", what), "a size, a name or -1");
  }
  info.shape.push_back(size.isString() ? kOpen : ToInteger(size, what));
}

/// Refuses a field that is not among these, since a misspelt one would otherwise do nothing.
void CheckFields(const val& value, std::string_view what, std::string_view fields, std::string_view usual) {
  const std::vector<std::string_view> known = SplitAtCommas(fields);
  for (const std::string& key : ToKeys(value, what)) {
    if (std::ranges::find(known, key) == known.end()) {
      Fail(ErrorCode::InvalidArgument, what, " has ", usual, ", but no '", key, "'");
    }
  }
}

Quantization ToQuantization(const val& value, DataType type, std::string_view what) {
  CheckFields(value, "a quantization", "scales, zeroPoints, axis", "scales, zeroPoints and an axis");
  Quantization quantization;
  for (const val& scale : ToList(value["scales"], "scales")) quantization.scales.push_back(ToReal(scale, "a scale"));
  for (const val& zeroPoint : ToList(value["zeroPoints"], "zeroPoints")) {
    quantization.zeroPoints.push_back(ToInteger(zeroPoint, "a zero point"));
  }
  if (!IsNullish(value["axis"])) quantization.axis = ToInteger(value["axis"], "the quantized axis");
  CheckQuantization(quantization, type, what);
  return quantization;
}

}  // namespace

void FailForValue(const val& value, std::string_view what, std::string_view expected) {
  Fail(ErrorCode::InvalidArgument, what, " must be ", expected, ", but is ",
       Host().call<val>("describe", value).as<std::string>());
}

bool IsNullish(const val& value) { return value.isUndefined() || value.isNull(); }

bool IsWholeNumber(const val& value) { return Host().call<val>("isInt64", value).isTrue(); }

bool ToBool(const val& value, std::string_view what) {
  if (!value.isTrue() && !value.isFalse()) FailForValue(value, what, "true or false");
  return value.isTrue();
}

int64_t ToInteger(const val& value, std::string_view what) {
  if (!IsWholeNumber(value)) FailForValue(value, what, "a whole number");
  return value.isNumber() ? static_cast<int64_t>(value.as<double>()) : value.as<int64_t>();
}

double ToReal(const val& value, std::string_view what) {
  if (!value.isNumber()) FailForValue(value, what, "a number");
  return value.as<double>();
}

std::string ToString(const val& value, std::string_view what) {
  if (!value.isString()) FailForValue(value, what, "a string");
  return value.as<std::string>();
}

std::vector<val> ToList(const val& value, std::string_view what) {
  if (!Host().call<val>("isList", value).isTrue()) FailForValue(value, what, "an array");
  std::vector<val> items(value["length"].as<uint32_t>());
  for (uint32_t i = 0; i < items.size(); ++i) items[i] = value[i];
  return items;
}

std::vector<std::string> ToStrings(const val& value, std::string_view what) {
  std::vector<std::string> texts;
  for (const val& item : ToList(value, what)) texts.push_back(ToString(item, Text("an item of ", what)));
  return texts;
}

std::vector<std::string> ToKeys(const val& value, std::string_view what) {
  if (!Host().call<val>("isRecord", value).isTrue()) FailForValue(value, what, "an object");
  return ToStrings(val::global("Object").call<val>("keys", value), what);
}

TensorInfo ToTensorInfo(const val& value, std::string_view what) {
  // A tensor, or a model's input or output, stands for its own info.
  CheckFields(value, what, "shape, type, hasRank, quantization, data, name, bindingId", "a shape and a type");
  TensorInfo info;
  if (!value["type"].isUndefined()) {
    info.type = FindDataType(ToString(value["type"], Text("the type of ", what)), ErrorCode::InvalidArgument);
  }
  if (!IsNullish(value["quantization"])) info.quantization = ToQuantization(value["quantization"], info.type, what);
  info.hasRank = !value["hasRank"].isFalse();
  if (!info.hasRank) return info;
  for (const val& size : ToList(value["shape"], Text("the shape of ", what))) AddDimension(info, size, what);
  if (std::ranges::all_of(info.dimensionNames, &std::string::empty)) info.dimensionNames.clear();
  return info;
}

Tensor ToTensor(const val& value, std::string_view what) {
  const val checked = Host().call<val>("toTensor", value, FromString(what));
  Tensor tensor(ToTensorInfo(checked, what));
  tensor.Allocate();
  Host().call<void>("write", checked["data"], val(AddressOf(tensor.Data())));
  return tensor;
}

val FromInteger(int64_t number) {
  return number >= -kMaxSafeInteger && number <= kMaxSafeInteger ? val(static_cast<double>(number)) : val(number);
}

val FromString(std::string_view text) { return val(std::string(text)); }

// Not as JSON: in a short text, the glue lets a byte that is not valid UTF-8 swallow the closing quote.
val FromStrings(const std::vector<std::string>& texts) {
  const val array = val::array();
  for (const std::string& text : texts) Push(array, FromString(text));
  return array;
}

val FromJson(const std::string& text) { return val::global("JSON").call<val>("parse", val(text)); }

val FromTensorInfo(const TensorInfo& info) { return FromJson(json::Object(json::MembersOf(info))); }

val FromTensor(const Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.Bytes();
  return Host().call<val>("read", FromTensorInfo(tensor.info), val(AddressOf(bytes.data())), val(bytes.size()));
}

void Push(const val& array, const val& item) { array.call<void>("push", item); }

}  // namespace weft::js
