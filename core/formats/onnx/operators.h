// Which operators the reader knows. A new file of lowerings needs one line in the list below.
#pragma once

#include <map>

#include "formats/common/bounds.h"
#include "formats/common/model_files.h"
#include "formats/onnx/node.h"
#include "weft/formats.h"

namespace weft::onnx {

// clang-format off
#define WEFT_ONNX_LOWERINGS(X) \
  X(Attention)                 \
  X(BlockWeight)               \
  X(ControlFlow)               \
  X(Elementwise)               \
  X(Expert)                    \
  X(Fused)                     \
  X(Image)                     \
  X(Indexing)                  \
  X(Loss)                      \
  X(Matrix)                    \
  X(Microsoft)                 \
  X(MicrosoftAttention)        \
  X(Normalization)             \
  X(Quantization)              \
  X(QuantizedMicrosoft)        \
  X(Random)                    \
  X(Recurrent)                 \
  X(Reduction)                 \
  X(Sequence)                  \
  X(Shape)                     \
  X(Signal)                    \
  X(Window)
// clang-format on

#define WEFT_DECLARE(Name) std::span<const Lowering> Name##Lowerings();
WEFT_ONNX_LOWERINGS(WEFT_DECLARE)
#undef WEFT_DECLARE

/// Of the standard domain.
inline constexpr int64_t kNewestOpset = 29;

/// These two leave out the rare ones.
std::vector<const Lowering*> ListLowerings();
/// Null if there is none.
const Lowering* FindLowering(std::string_view name);

/// Empty for the standard one, however the file spells it.
std::string_view DomainOf(Message message, Message::Tag field);
/// What a node does, spelled as in Lowering::name.
std::string OperatorOf(Message node);

/// What all the graphs of one file share.
struct Model {
  Model(const common::ModelFiles& modelFiles, const ParseOptions& parseOptions);

  /// At most one of them is set: a function of the model's own goes before a common operator's lowering, that before
  /// the app's, and that before a rare operator's.
  struct Implementation {
    std::optional<Message> function;
    const Lowering* lowering = nullptr;
    std::shared_ptr<const CustomOperator> custom;
    std::string customName;
  };
  Implementation FindImplementation(Message node) const;

  /// The main graph, the functions' bodies and all subgraphs, each with its nodes. A function comes as an empty graph.
  void ForEachGraph(const std::function<void(Message graph, const std::vector<Message>& nodes)>& visit) const;

  Message message;
  const common::ModelFiles* files;
  const ParseOptions* options;
  std::map<std::string, Message> functions;
  common::Expansion expansion;
  /// Null until the rare readers meet a type such as bfloat16.
  std::shared_ptr<struct NarrowTypes> narrowTypes;
};

}  // namespace weft::onnx
