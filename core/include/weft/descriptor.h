#pragma once

#include <optional>
#include <vector>

#include "weft/descriptors.h"
#include "weft/layer_list.h"

namespace weft {

template <class D>
inline constexpr std::optional<LayerType> kLayerTypeOf;
#define WEFT_TYPE_OF(Name) \
  template <>              \
  inline constexpr std::optional<LayerType> kLayerTypeOf<Name##Descriptor> = LayerType::Name;
WEFT_LAYERS(WEFT_TYPE_OF)
#undef WEFT_TYPE_OF

/// A value that holds the descriptor of any layer.
class Descriptor {
 public:
  /// With every field at its default.
  explicit Descriptor(LayerType type) : Descriptor(type, nullptr) {}
  template <class D>
    requires(kLayerTypeOf<D>.has_value())
  Descriptor(const D& value) : Descriptor(*kLayerTypeOf<D>, &value) {}  // NOLINT(google-explicit-constructor)
  Descriptor(const Descriptor& other) : Descriptor(other.type_, other.value_) {}
  Descriptor& operator=(Descriptor other) noexcept;
  ~Descriptor();

  LayerType Type() const { return type_; }

  /// Null if it describes another kind of layer.
  template <class D>
  const D* If() const {
    return type_ == *kLayerTypeOf<D> ? static_cast<const D*>(value_) : nullptr;
  }
  /// Throws if it describes another kind of layer.
  template <class D>
  const D& As() const {
    return *static_cast<const D*>(Expect(*kLayerTypeOf<D>));
  }

  /// References into this descriptor. Write through them only if it is yours to change.
  std::vector<Field> Fields() const;

  bool operator==(const Descriptor& other) const;

 private:
  Descriptor(LayerType type, const void* value);
  const void* Expect(LayerType type) const;

  LayerType type_;
  void* value_;
};

}  // namespace weft
