#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

/// Declares an enumeration together with its names, which files, messages and JavaScript use in place of numbers.
#define WEFT_ENUM(Name, ...)                                                   \
  enum class Name : uint8_t { __VA_ARGS__ };                                   \
  inline const ::weft::Enumeration& EnumerationOf(Name) {                      \
    static constexpr ::weft::Enumeration kEnumeration = {#Name, #__VA_ARGS__}; \
    return kEnumeration;                                                       \
  }

namespace weft {

struct Enumeration {
  std::string_view typeName;
  std::string_view enumerators;

  /// In the order of their values, starting with a small letter: "leakyRelu".
  std::vector<std::string> Names() const;
};

template <class Enum>
  requires std::is_enum_v<Enum>
std::string NameOf(Enum value) {
  return EnumerationOf(value).Names().at(static_cast<size_t>(value));
}

}  // namespace weft
