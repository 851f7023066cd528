#include "formats/onnx/operators.h"

#include "formats/common/lowering_lists.h"
#include "formats/rare_readers.h"
#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

using GraphVisitor = std::function<void(Message, const std::vector<Message>&)>;

std::string Qualified(std::string_view domain, std::string_view name) {
  return Text(domain, domain.empty() ? "" : ".", name);
}

void VisitGraph(Message graph, const std::vector<Message>& nodes, int depth, const GraphVisitor& visit);

void VisitSubgraphs(const std::vector<Message>& attributes, int depth, const GraphVisitor& visit) {
  for (const Message attribute : attributes) {
    for (const Message inner : attribute.GetMessages(attribute_field::Graph)) {
      VisitGraph(inner, inner.GetMessages(graph_field::Nodes), depth + 1, visit);
    }
  }
}

void VisitGraph(Message graph, const std::vector<Message>& nodes, int depth, const GraphVisitor& visit) {
  CheckSubgraphDepth(depth);
  visit(graph, nodes);
  for (const Message node : nodes) VisitSubgraphs(node.GetMessages(node_field::Attributes), depth, visit);
}

}  // namespace

std::vector<const Lowering*> ListLowerings() {
#define WEFT_TABLE(Name) Name##Lowerings(),
  return common::JoinTables<Lowering>({WEFT_ONNX_LOWERINGS(WEFT_TABLE)});
#undef WEFT_TABLE
}

const Lowering* FindLowering(std::string_view name) {
  static const std::vector<const Lowering*> kAll = ListLowerings();
  return common::FindNamed(kAll, name);
}

std::string_view DomainOf(Message message, Message::Tag field) {
  const std::string_view domain = message.GetText(field);
  return domain == "ai.onnx" ? "" : domain;
}

std::string OperatorOf(Message node) {
  return Qualified(DomainOf(node, node_field::Domain), node.GetText(node_field::Operator));
}

Model::Model(const common::ModelFiles& modelFiles, const ParseOptions& parseOptions)
    : message(
          {reinterpret_cast<const char*>(modelFiles.structure.Bytes().data()), modelFiles.structure.Bytes().size()}),
      files(&modelFiles),
      options(&parseOptions),
      expansion(static_cast<size_t>(modelFiles.own.Size())) {
  if (!message.Has(model_field::Graph)) FailAsDamaged("it has no graph");
  for (const auto& [name, file] : modelFiles.external) expansion.AllowForData(file.Size());
  for (const Message function : message.GetMessages(model_field::Functions)) {
    const std::string name =
        Qualified(DomainOf(function, function_field::Domain), function.GetText(function_field::Name));
    functions[Text(name, ":", function.GetText(function_field::Overload))] = function;
  }
}

Model::Implementation Model::FindImplementation(Message node) const {
  const std::string name = OperatorOf(node);
  const auto function = functions.find(Text(name, ":", node.GetText(node_field::Overload)));
  if (function != functions.end()) return {.function = function->second};
  const Lowering* rare = rareReaders != nullptr ? rareReaders->findOnnxLowering(name) : nullptr;
  if (const Lowering* lowering = FindLowering(name)) return {.lowering = rare != nullptr ? rare : lowering};
  for (const std::string& spelling : {name, std::string(node.GetText(node_field::Operator))}) {
    if (auto custom = options->FindCustomOperator(spelling))
      return {.custom = std::move(custom), .customName = spelling};
  }
  return {.lowering = rare};
}

void Model::ForEachGraph(const GraphVisitor& visit) const {
  const Message graph = message.GetMessage(model_field::Graph);
  VisitGraph(graph, graph.GetMessages(graph_field::Nodes), 0, visit);
  for (const auto& [name, function] : functions) {
    VisitGraph({}, function.GetMessages(function_field::Nodes), 0, visit);
    VisitSubgraphs(function.GetMessages(function_field::Defaults), 0, visit);
  }
}

}  // namespace weft::onnx
