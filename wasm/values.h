// Plain JavaScript values to and from C++. `what` names the value in the error if it is of the wrong kind.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "binding.h"
#include "weft/tensor.h"

namespace weft::js {

[[noreturn]] void FailForValue(const val& value, std::string_view what, std::string_view expected);

bool IsNullish(const val& value);
bool IsWholeNumber(const val& value);

bool ToBool(const val& value, std::string_view what);
/// From a whole number or a BigInt.
int64_t ToInteger(const val& value, std::string_view what);
double ToReal(const val& value, std::string_view what);
std::string ToString(const val& value, std::string_view what);
/// From an array or a typed array.
std::vector<val> ToList(const val& value, std::string_view what);
std::vector<std::string> ToStrings(const val& value, std::string_view what);
/// The names of an object's own properties.
std::vector<std::string> ToKeys(const val& value, std::string_view what);
TensorInfo ToTensorInfo(const val& value, std::string_view what);
Tensor ToTensor(const val& value, std::string_view what);

/// A number where that is exact, and otherwise a BigInt.
val FromInteger(int64_t number);
val FromString(std::string_view text);
val FromStrings(const std::vector<std::string>& texts);
val FromJson(const std::string& text);
val FromTensorInfo(const TensorInfo& info);
/// A copy that JavaScript owns.
val FromTensor(const Tensor& tensor);

void Push(const val& array, const val& item);

}  // namespace weft::js
