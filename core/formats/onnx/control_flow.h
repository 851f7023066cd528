// The parts of If and Loop that their forms for sequences and optionals share.
#pragma once

#include "formats/onnx/scope.h"

namespace weft::onnx {

/// Returns what is wrong, if the reading fails because the shapes that it is given don't fit.
std::optional<std::string> TryToRead(const std::function<void()>& read);

struct Branch {
  Body body;
  Values results;
};

/// Adds an If layer, and returns its outputs. The two bodies share `captured`.
Values AddIf(const Composer& composer, Value condition, Branch& first, Branch& second, const Values& captured);
/// Where the run decides, `join` makes the node's outputs of its two branches.
Value LowerIf(Node& node, Values (*join)(Node& node, Branch& first, Branch& second, const Values& captured));

/// Takes the round, the condition and the carried values, and gives what the body of a Loop layer does.
using BodyReader = std::function<Values(Scope& scope, const Values& inputs)>;

/// Reads the body of a Loop node.
BodyReader ReaderOfLoop(Node& node);
Values CarriedInputsOf(const Node& node);

}  // namespace weft::onnx
