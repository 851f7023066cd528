// The way from the readers to the operators that few models use, which are in the folders called `rare`. In the npm
// package those are a module of their own, so that most pages don't download them.
#pragma once

#include <memory>
#include <string_view>

namespace weft {

class OutputSlot;

namespace onnx {
class Body;
struct Lowering;
class Message;
struct Model;
class Node;
class Scope;
}  // namespace onnx
namespace tflite {
struct Lowering;
class RareParts;
}  // namespace tflite

struct RareReaders {
  /// These two give null for a name that they lack.
  const onnx::Lowering* (*findOnnxLowering)(std::string_view name);
  const tflite::Lowering* (*findTfLiteLowering)(std::string_view name);
  /// See onnx/rare/narrow_types.h.
  OutputSlot* (*addNarrowInput)(onnx::Model&, onnx::Body&, onnx::Message input);
  OutputSlot* (*addNarrowInitializer)(onnx::Model&, onnx::Body&, onnx::Message tensor);
  OutputSlot* (*lowerWithNarrowTypes)(onnx::Node&, const onnx::Lowering&);
  OutputSlot* (*encodeNarrowOutput)(onnx::Model&, onnx::Body&, onnx::Message output, OutputSlot* value);
  std::unique_ptr<tflite::RareParts> (*makeTfLiteParts)();
  /// See onnx/rare/labels.h.
  OutputSlot* (*readOnnxText)(onnx::Scope& scope, onnx::Message tensor);
  void (*labelOnnxOutputs)(onnx::Scope& scope);
};

extern const RareReaders kRareReaders;

/// Null until the module is linked. Until then, a reader refuses what needs it as Unsupported, and the package links
/// it and reads the file again.
extern const RareReaders* rareReaders;

}  // namespace weft
