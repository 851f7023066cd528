#pragma once

#include <string>

namespace weft {

/// Every type of layer with its inputs and fields, as JSON. The TypeScript types and the reference are made from it.
std::string LayerCatalogueJson();

}  // namespace weft
