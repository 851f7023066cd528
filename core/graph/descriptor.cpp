#include "weft/descriptor.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/check.h"
#include "base/overloaded.h"
#include "graph/equality.h"

namespace weft {
namespace {

struct ErasedType {
  void* (*create)(const void* original);
  void (*destroy)(void* value);
  std::vector<Field> (*listFields)(void* value);
};

template <class D>
constexpr ErasedType Erase() {
  return {
      .create = [](const void* original) -> void* {
        return original ? new D(*static_cast<const D*>(original)) : new D;
      },
      .destroy = [](void* value) { delete static_cast<D*>(value); },
      .listFields = [](void* value) { return static_cast<D*>(value)->Fields(); },
  };
}

const ErasedType& ErasedTypeOf(LayerType type) {
#define WEFT_ERASE(Name) Erase<Name##Descriptor>(),
  static constexpr std::array kTypes = {WEFT_LAYERS(WEFT_ERASE)};
#undef WEFT_ERASE
  return kTypes[static_cast<size_t>(type)];
}

bool HaveEqualValues(const Field& field, const Field& other) {
  return std::visit(Overloaded{
                        [&](EnumReference a) { return *a.value == *std::get<EnumReference>(other.value).value; },
                        // By bits, so that a NaN equals itself.
                        [&](double* a) {
                          return std::bit_cast<uint64_t>(*a) ==
                                 std::bit_cast<uint64_t>(*std::get<double*>(other.value));
                        },
                        [&](Subgraph* a) {
                          const Subgraph& b = *std::get<Subgraph*>(other.value);
                          return *a == b || (*a && b && AreEqual(**a, *b));
                        },
                        [&]<class T>(T* a) { return *a == *std::get<T*>(other.value); },
                    },
                    field.value);
}

}  // namespace

std::vector<Field> NameFields(std::string_view names, std::initializer_list<Field> fields) {
  std::vector<Field> named = fields;
  const std::vector<std::string_view> items = SplitAtCommas(names);
  for (size_t i = 0; i < named.size(); ++i) named[i].name = items[i];
  return named;
}

Descriptor::Descriptor(LayerType type, const void* value) : type_(type), value_(ErasedTypeOf(type).create(value)) {}

Descriptor& Descriptor::operator=(Descriptor other) noexcept {
  std::swap(type_, other.type_);
  std::swap(value_, other.value_);
  return *this;
}

Descriptor::~Descriptor() { ErasedTypeOf(type_).destroy(value_); }

const void* Descriptor::Expect(LayerType type) const {
  if (type != type_) {
    Fail(ErrorCode::InvalidArgument, "expected the descriptor of a ", NameOf(type), " layer, but got that of a ",
         NameOf(type_));
  }
  return value_;
}

std::vector<Field> Descriptor::Fields() const { return ErasedTypeOf(type_).listFields(value_); }

bool Descriptor::operator==(const Descriptor& other) const {
  return type_ == other.type_ && std::ranges::equal(Fields(), other.Fields(), HaveEqualValues);
}

}  // namespace weft
