#include "formats/onnx/rare/labels.h"

#include "graph/operation.h"

namespace weft::onnx {
namespace {

Value Note(Scope& scope, Body::Labelled labelled) {
  if (labelled.isText && scope.GetBody().IsSubgraph()) Node::Refuse("the type string in a subgraph");
  return scope.GetBody().labelled.emplace_back(std::move(labelled)).value;
}

std::string JoinLabels(const Names& texts) {
  std::string joined;
  for (const std::string_view text : texts) {
    if (text.find('\0') != std::string_view::npos) Node::Refuse("a label with a zero byte in it");
    joined.append(text).push_back('\0');
  }
  return joined;
}

/// Whether its result holds elements of its first input, unchanged.
bool OnlyMoves(const Layer& layer) {
  using enum LayerType;
  const LayerType type = layer.GetType();
  return DefinitionOf(type).isView || type == Gather || type == Slice || type == Transpose;
}

/// Whether it is the view that an operator gets if it passes its input on, or the division that ends a Normalizer.
bool KeepsColumns(const Layer& layer) {
  if (layer.operatorName == "ai.onnx.ml.Normalizer") return true;
  const auto* unsqueeze = layer.GetDescriptor().If<UnsqueezeDescriptor>();
  return unsqueeze != nullptr && unsqueeze->axes.empty() && layer.GetSource(1) == nullptr;
}

[[noreturn]] void RefuseText(const Layer& reader) {
  Fail(ErrorCode::Unsupported, "node '", reader.GetName(), "': the type string is supported only for labels that lead ",
       "straight to an output");
}

}  // namespace

Labels::Labels(const Names& texts) : list_{.textLabels = JoinLabels(texts)}, count_(std::ssize(texts)) {}

Labels::Labels(Node& node, std::string_view numbersName) : Labels(node.GetTexts("classlabels_strings")) {
  list_.numberLabels = node.GetInts(numbersName);
  Require((count_ == 0) != list_.numberLabels.empty(), "one of 'classlabels_strings' and '", numbersName,
          "' must list the classes");
  count_ += std::ssize(list_.numberLabels);
}

Value Labels::Pick(const Node& node, Value indices) const {
  const Ints& numbers = list_.numberLabels;
  if (numbers.empty()) return Note(node.GetScope(), {indices, list_, true});
  return numbers == AllAxes(numbers.size()) ? indices : node.Gather(node.List(numbers), indices);
}

Value Labels::NameColumns(const Node& node, Value scores) const {
  Require(MayBeEqual(SizeAt(scores, -1), count_), "there are ", count_, " classes, but their scores are ",
          scores->GetTensorInfo());
  return Note(node.GetScope(), {scores, list_, false});
}

Value ReadTextTensor(Scope& scope, Message tensor) {
  constexpr int64_t kStringType = 8;
  if (tensor.GetInt(tensor_field::Type) != kStringType) return nullptr;
  constexpr Message::Tag kStringsField = 6;
  const Names texts = tensor.GetTexts(kStringsField);
  const TensorInfo info{.shape = tensor.GetInts(tensor_field::Dims), .type = DataType::Int64};
  const std::string name(tensor.GetText(tensor_field::Name));
  if (!info.IsFixed() || Volume(info.shape) != std::ssize(texts))
    FailAsDamaged("the data of the tensor '", name, "' doesn't fit the shape ", info.shape);
  // It is read again for each node that uses it.
  scope.GetModel().expansion.ChargeBytes(tensor.ByteCount() + info.ByteCount());
  Value indices = Builder(scope.GetBody().network, name).Constant(MakeTensor(info, AllAxes(texts.size())));
  return Note(scope, {indices, {.textLabels = JoinLabels(texts)}, true});
}

void LabelOutputs(Scope& scope) {
  std::unordered_map<Value, const Body::Labelled*> noted;
  for (const Body::Labelled& labelled : scope.GetBody().labelled) noted.emplace(labelled.value, &labelled);
  for (Layer* layer : scope.GetBody().network.GetLayers()) {
    for (size_t slot = 0; slot < layer->GetNumInputSlots(); ++slot) {
      const auto found = noted.find(layer->GetSource(slot));
      if (found == noted.end()) continue;
      const Body::Labelled& labelled = *found->second;
      // A cast to int64 adds no layer, and would give the indices for the numbers that the text spells.
      const Layer& source = found->first->GetLayer();
      if (labelled.isText && source.operatorName.starts_with("Cast")) RefuseText(source);
      if (const auto* output = layer->GetDescriptor().If<OutputDescriptor>()) {
        OutputDescriptor described = labelled.labels;
        described.bindingId = output->bindingId;
        scope.GetModel().expansion.ChargeBytes(described.textLabels.size() +
                                               std::span(described.numberLabels).size_bytes());
        layer->SetDescriptor(described);
      } else if (slot == 0 && (labelled.isText ? OnlyMoves(*layer) : KeepsColumns(*layer))) {
        noted.emplace(&layer->GetOutputSlot(), &labelled);
      } else if (labelled.isText && layer->GetType() != LayerType::Shape) {
        RefuseText(*layer);
      }
    }
  }
}

}  // namespace weft::onnx
