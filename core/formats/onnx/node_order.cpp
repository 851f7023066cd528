#include "formats/onnx/node_order.h"

#include <unordered_map>
#include <utility>

#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

/// Its inputs, and all that its subgraphs mention.
void ListUses(Message node, int depth, Names& names) {
  CheckSubgraphDepth(depth);
  for (const std::string_view input : node.GetTexts(node_field::Inputs)) names.push_back(input);
  for (const Message attribute : node.GetMessages(node_field::Attributes)) {
    const Message graph = attribute.GetMessage(attribute_field::Graph);
    for (const Message inner : graph.GetMessages(graph_field::Nodes)) ListUses(inner, depth + 1, names);
    for (const Message output : graph.GetMessages(graph_field::Outputs))
      names.push_back(output.GetText(value_field::Name));
  }
}

}  // namespace

std::vector<Message> SortNodes(const std::vector<Message>& nodes) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view output : nodes[i].GetTexts(node_field::Outputs)) {
      if (!output.empty() && !producers.emplace(output, i).second)
        FailAsDamaged("two nodes give the tensor '", output, "'");
    }
  }
  enum Mark : uint8_t { Unseen, Open, Placed };
  std::vector<uint8_t> marks(nodes.size(), Unseen);
  std::vector<size_t> pending;
  for (size_t i = nodes.size(); i-- > 0;) pending.push_back(i);
  std::vector<Message> order;
  while (!pending.empty()) {
    const size_t index = pending.back();
    if (marks[index] != Unseen) {
      if (std::exchange(marks[index], Placed) == Open) order.push_back(nodes[index]);
      pending.pop_back();
      continue;
    }
    marks[index] = Open;
    Names uses;
    ListUses(nodes[index], 0, uses);
    for (const std::string_view name : uses) {
      const auto producer = producers.find(name);
      if (producer != producers.end() && marks[producer->second] == Unseen) pending.push_back(producer->second);
    }
  }
  return order;
}

}  // namespace weft::onnx
