#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/tensor.h"

/// Lists a descriptor's members. Equality, printing, saving and the JavaScript API all work from this list.
#define WEFT_FIELDS(...)                                                                       \
  std::vector<::weft::Field> Fields() {                                                        \
    {                                                                                          \
      [[maybe_unused]] auto& [__VA_ARGS__] = *this; /* Fails to compile if one is left out. */ \
    }                                                                                          \
    return ::weft::NameFields(#__VA_ARGS__, {__VA_ARGS__});                                    \
  }

namespace weft {

class Network;

/// The body of a control-flow layer. Its inputs and outputs are matched by binding id, counted from 0.
using Subgraph = std::shared_ptr<const Network>;

/// The settings of a custom operator.
using Attribute = std::variant<int64_t, double, std::string, Ints, Reals, Tensor>;
using Attributes = std::map<std::string, Attribute>;

struct EnumReference {
  uint8_t* value;
  const Enumeration* enumeration;
};

/// One member of a descriptor, by reference.
struct Field {
  template <class T>
    requires(!std::is_enum_v<T> && !std::is_same_v<std::remove_const_t<T>, Field>)
  Field(T& member) : value(&member) {}  // NOLINT(google-explicit-constructor)
  template <class T>
    requires std::is_enum_v<T>
  Field(T& member)  // NOLINT(google-explicit-constructor)
      : value(EnumReference{reinterpret_cast<uint8_t*>(&member), &EnumerationOf(member)}) {}

  std::string_view name;
  std::variant<bool*, int64_t*, double*, std::optional<double>*, std::string*, Ints*, Reals*, EnumReference, Tensor*,
               Subgraph*, Attributes*>
      value;
};

std::vector<Field> NameFields(std::string_view names, std::initializer_list<Field> fields);

}  // namespace weft
