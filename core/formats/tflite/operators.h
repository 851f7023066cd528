#pragma once

#include "formats/tflite/node.h"
#include "weft/formats.h"

// Which operators the reader knows.
namespace weft::tflite {

/// A built-in operator's name in TFLite's schema, such as "CONV_2D", or a custom operator's own.
std::string NameOf(const OperatorCode& code);
/// These two leave out the rare ones.
std::vector<const Lowering*> ListLowerings();
/// Null if there is none.
const Lowering* FindLowering(std::string_view name);
/// The one to use, or null. A common operator's lowering goes before the app's, and that before a rare operator's.
const Lowering* ChooseLowering(const std::string& name, const ParseOptions& options);
/// Whether it is one of those that only rearrange elements.
bool OnlyMoves(std::string_view name);

}  // namespace weft::tflite
