// The types of ONNX that no tensor has. In a network, narrow floats are float32, and integers of under 8 bits fill a
// byte. So no operator can take bits for a number. The reader notes what each such tensor stands for, since a CastLike,
// a QuantizeLinear or an output may ask. At the model's inputs and outputs, narrow floats are their bits.
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

/// Types go by ONNX's numbers.
bool IsNarrow(int64_t type);
/// 0 unless the input stands for a narrow type.
int64_t NarrowTypeAt(const Node& node, size_t input);
/// An attribute, without counting it as read.
std::optional<Message> PeekAt(const Node& node, std::string_view name);
/// For a tensor of a narrow type.
Value AddNarrowConstant(Model& model, const Composer& c, Message tensor);

/// Adds an input of the model. Null, with nothing added, unless its type is narrow.
Value AddNarrowInput(Model& model, Body& body, Message input);
/// Adds an initializer. Null, with nothing added, unless it holds narrow floats.
Value AddNarrowInitializer(Model& model, Body& body, Message tensor);
/// Takes the place of a call of the lowering.
Value LowerWithNarrowTypes(Node& node, const Lowering& lowering);
/// What the model gives for one of its outputs.
Value EncodeNarrowOutput(Model& model, Body& body, Message output, Value value);

}  // namespace weft::onnx
