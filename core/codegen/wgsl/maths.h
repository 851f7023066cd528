// Functions on vec4f, for where WGSL's own are too loose or are undefined. Their names begin with `m_`.
//
// A GPU's compiler may reorder float arithmetic and assume that there is no NaN. So whatever must be exact is done on
// the bits, in integers.
#pragma once

#include <string_view>

#include "codegen/wgsl/shader.h"

namespace weft::wgsl {

/// Adds the functions that `code` calls, and those that they call.
void AddMathsFor(Shader& shader, std::string_view code);

}  // namespace weft::wgsl
