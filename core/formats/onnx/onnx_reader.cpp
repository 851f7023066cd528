#include "formats/onnx/onnx_reader.h"

#include <set>

#include "formats/onnx/scope.h"
#include "formats/onnx/tensors.h"
#include "formats/rare_readers.h"
#include "graph/inference.h"

namespace weft {
namespace onnx {
namespace {

Network ReadMainGraph(Model& model) {
  const Message graph = model.message.GetMessage(model_field::Graph);
  Body body;
  Values inputs;
  for (const Message input : Scope::InputsOf(graph)) {
    Value narrow = rareReaders != nullptr ? rareReaders->addNarrowInput(model, body, input) : nullptr;
    inputs.push_back(narrow != nullptr ? narrow
                                       : body.AddInput(ReadTensorInfo(input), input.GetText(value_field::Name)));
  }
  // An output that is listed twice is given once.
  const std::vector<Message> outputs = graph.GetMessages(graph_field::Outputs);
  const Names names = Scope::NamesOf(outputs);
  if (names.empty()) FailAsDamaged("it has no outputs");
  Scope scope(model, body);
  const Values values = scope.ReadGraph(graph, inputs);
  Names keptNames;
  Values keptValues;
  std::set<std::string> listed;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!listed.emplace(names[i]).second) continue;
    keptNames.push_back(names[i]);
    keptValues.push_back(rareReaders != nullptr ? rareReaders->encodeNarrowOutput(model, body, outputs[i], values[i])
                                                : values[i]);
  }
  body.AddOutputs(keptValues, keptNames);
  if (!body.labelled.empty()) rareReaders->labelOnnxOutputs(scope);
  CheckBindings(body.network);
  return body.Finish();
}

void RefuseUnknownOperators(const Model& model) {
  std::set<std::string> unknown;
  model.ForEachGraph([&](Message, const std::vector<Message>& nodes) {
    for (const Message node : nodes) {
      const Model::Implementation found = model.FindImplementation(node);
      if (!found.function && found.lowering == nullptr && !found.custom) unknown.insert(OperatorOf(node));
    }
  });
  if (unknown.empty()) return;
  const std::vector names(unknown.begin(), unknown.end());
  throw UnsupportedOperators("the ONNX model uses what is not supported: the operators " + Join(names), names);
}

void ForEachTensor(const Model& model, const std::function<void(Message)>& visit) {
  const auto visitAll = [&](Message owner, Message::Tag dense, Message::Tag sparse) {
    for (const Message tensor : owner.GetMessages(dense)) visit(tensor);
    for (const Message tensor : owner.GetMessages(sparse)) {
      visit(tensor.GetMessage(sparse_field::Values));
      visit(tensor.GetMessage(sparse_field::Indices));
    }
  };
  model.ForEachGraph([&](Message graph, const std::vector<Message>& nodes) {
    visitAll(graph, graph_field::Initializers, graph_field::SparseInitializers);
    for (const Message node : nodes) {
      for (const Message attribute : node.GetMessages(node_field::Attributes))
        visitAll(attribute, attribute_field::Tensor, attribute_field::SparseTensor);
    }
  });
  for (const auto& [name, function] : model.functions) {
    for (const Message fallback : function.GetMessages(function_field::Defaults))
      visitAll(fallback, attribute_field::Tensor, attribute_field::SparseTensor);
  }
}

}  // namespace
}  // namespace onnx

bool IsOnnx(std::span<const std::byte> bytes) {
  // Writers put fields in the order of their numbers, and the first is a small integer. Another key follows it, which
  // is never 0 as the third byte of an Arm NN file is.
  constexpr auto kVersionKey = std::byte{onnx::model_field::IrVersion << 3};
  return bytes.size() > 2 && bytes[0] == kVersionKey && bytes[1] > std::byte{0} && bytes[1] < std::byte{64} &&
         bytes[2] != std::byte{0};
}

Network ReadOnnx(const common::ModelFiles& files, const ParseOptions& options) {
  onnx::Model model(files, options);
  try {
    return onnx::ReadMainGraph(model);
  } catch (const Error& error) {
    // Not before, since an operator in a branch that is never read does no harm.
    if (error.Code() == ErrorCode::Unsupported) onnx::RefuseUnknownOperators(model);
    const bool isModelsFault = error.Code() == ErrorCode::InvalidNetwork || error.Code() == ErrorCode::InvalidInput;
    Fail(isModelsFault ? ErrorCode::InvalidModel : error.Code(), error.what());
  }
}

void WantExternalData(common::ModelFiles& files) {
  const ParseOptions none;
  onnx::ForEachTensor(onnx::Model(files, none), [&](onnx::Message tensor) { onnx::WantIfExternal(tensor, files); });
}

}  // namespace weft
