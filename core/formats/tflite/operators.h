#pragma once

#include "formats/tflite/node.h"

// Which operators the reader knows.
namespace weft::tflite {

/// A built-in operator's name in TFLite's schema, such as "CONV_2D", or a custom operator's own.
std::string NameOf(const OperatorCode& code);
/// Null if there is none.
const Lowering* FindLowering(std::string_view name);
std::vector<std::string_view> ListOperators();
/// Whether it is one of those that only rearrange elements.
bool OnlyMoves(std::string_view name);

}  // namespace weft::tflite
