// Expressions lie in memory that is freed all at once, when their function has been written. So they have no
// destructors, whose calls and clean-up on exceptions would be much of each emitter's code.
#pragma once

#include <span>
#include <string_view>

namespace weft::codegen {

/// Instructions that lie in that memory.
using Snippet = std::string_view;

Snippet Keep(std::string_view code);
/// Empty ones, to be filled in.
std::span<Snippet> NewSnippets(int count);
void FreeSnippets();

}  // namespace weft::codegen
