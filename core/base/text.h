// Builds messages without std::format or iostreams, either of which would be a third of the download.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/tensor.h"

namespace weft {

/// Refers to a value, and formats it only when asked. A list prints as [1, -1, 3], an info as float32 [1, ?, 3].
class TextPiece {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  TextPiece(const char* text) : value_(text) {}
  TextPiece(const std::string_view& text) : value_(&text) {}
  TextPiece(const std::string& text) : value_(&text) {}
  template <std::integral T>
  TextPiece(T number) : value_(static_cast<int64_t>(number)) {}
  TextPiece(double number) : value_(number) {}
  TextPiece(DataType type) : value_(type) {}
  TextPiece(const Ints& list) : value_(&list) {}
  TextPiece(const TensorInfo& info) : value_(&info) {}
  // NOLINTEND(google-explicit-constructor)

  std::string Format() const;

 private:
  std::variant<const char*, const std::string_view*, const std::string*, int64_t, double, DataType, const Ints*,
               const TensorInfo*>
      value_;
};

std::string JoinPieces(std::initializer_list<TextPiece> pieces);

template <class... Pieces>
std::string Text(const Pieces&... pieces) {
  return JoinPieces({pieces...});
}

std::string Join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// The items of "a, b, c".
std::vector<std::string_view> SplitAtCommas(std::string_view list);

}  // namespace weft
