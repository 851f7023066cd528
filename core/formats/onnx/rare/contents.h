#pragma once

#include "formats/onnx/rare/segments.h"

namespace weft::onnx {

/// Whatever a name can stand for: a tensor, a sequence, or an optional of either.
struct Contents {
  /// `Nothing` is an optional that is empty in every run. A tensor is one single segment.
  enum class Kind : uint8_t { Nothing, Tensor, Sequence };

  bool IsOptional() const { return isPresent.value != nullptr; }

  Kind kind = Kind::Sequence;
  Segments segments;
  /// A bool scalar, for an optional. Where it is false, the segments hold anything.
  Item isPresent;
};

Contents ContentsOf(const Node& node, Body& body, Value value);
/// The tensor itself, or what stands for the container. A sequence becomes a list again where it can.
Value ValueOf(Body& body, Contents contents);
/// What an optional holds, with a check that it holds something. Anything else stays as it is.
Contents Unwrap(const Node& node, Contents contents);

}  // namespace weft::onnx
