#include "graph/layer_definition.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/text.h"

namespace weft {
namespace {

Signature ParseSignature(LayerType type) {
  const Descriptor descriptor(type);
  const std::vector<Field> fields = descriptor.Fields();
  Signature signature;
  for (const std::string_view item : SplitAtCommas(DefinitionOf(type).inputs)) {
    Signature::Input input{.name = item.substr(0, item.find_first_of("?.")),
                           .isOptional = item.find('?') != std::string_view::npos};
    const auto field = std::ranges::find(fields, input.name, &Field::name);
    if (field != fields.end()) input.field = field - fields.begin();
    signature.inputs.push_back(input);
    signature.isVariadic = item.ends_with("...");
  }
  return signature;
}

}  // namespace

std::string_view NameOf(LayerType type) {
#define WEFT_NAME(Name) std::string_view(#Name),
  static constexpr std::array kNames = {WEFT_LAYERS(WEFT_NAME)};
#undef WEFT_NAME
  return kNames[static_cast<size_t>(type)];
}

const LayerDefinition& DefinitionOf(LayerType type) {
#define WEFT_ADDRESS(Name) &k##Name##Layer,
  static constexpr std::array kDefinitions = {WEFT_LAYERS(WEFT_ADDRESS)};
#undef WEFT_ADDRESS
  return *kDefinitions[static_cast<size_t>(type)];
}

const Signature& SignatureOf(LayerType type) {
  // On demand, since each has the engine compile its descriptor's code.
  static std::array<std::pair<std::once_flag, Signature>, std::size(kLayerTypes)> signatures;
  auto& entry = signatures[static_cast<size_t>(type)];
  std::call_once(entry.first, [&] { entry.second = ParseSignature(type); });
  return entry.second;
}

}  // namespace weft
