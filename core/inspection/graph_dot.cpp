#include "base/text.h"
#include "inspection/fields_json.h"
#include "inspection/graph_view.h"
#include "weft/inspection.h"

namespace weft {
namespace {

/// Graphviz reads escapes and HTML entities even in a plain label.
std::string Label(const std::vector<std::string>& lines) {
  std::string label = "label=\"";
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) label += "\\n";
    for (const char character : lines[i]) {
      if (character == '"' || character == '\\') label += '\\';
      label += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
      if (character == '&') label += "amp;";
    }
  }
  return label + '"';
}

/// Shows only the fields that differ from their defaults.
std::vector<std::string> LinesOf(const GraphView::Node& node) {
  const Layer& layer = *node.layer;
  std::vector<std::string> lines = {std::string(NameOf(layer.GetType()))};
  if (!layer.GetName().empty()) lines.push_back(layer.GetName());
  const Descriptor blank(layer.GetType());
  const std::vector<Field> defaults = blank.Fields();
  const std::vector<Field> fields = FieldsToShow(layer);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Subgraph* const* subgraph = std::get_if<Subgraph*>(&fields[i].value);
    const bool isSubgraph = subgraph != nullptr && **subgraph;
    const std::string value = isSubgraph ? Text((**subgraph)->GetNumLayers(), " layers") : ToJson(fields[i]);
    const bool namesOperation = i == 0 && std::holds_alternative<EnumReference>(fields[i].value);
    if (namesOperation || value != ToJson(defaults[i])) lines.push_back(Text(fields[i].name, ": ", value));
  }
  if (const auto absorbed = AbsorbedNamesOf(layer); !absorbed.empty())
    lines.push_back(Text("absorbed: ", Join(absorbed)));
  if (node.partition != nullptr) lines.push_back(Text("backend: ", node.partition->GetBackendId()));
  if (!node.error.empty()) lines.push_back(node.error);
  return lines;
}

std::string ViewToDot(const GraphView& view) {
  std::string nodes;
  std::string edges;
  for (const GraphView::Node& node : view.nodes) {
    const Layer& layer = *node.layer;
    const bool isFused = node.partition != nullptr && node.partition->layers.size() > 1;
    if (isFused && node.partition->layers.front() == &layer) {
      nodes += Text("  subgraph cluster_", node.partitionIndex, " {\n");
    }
    nodes += Text("  ", layer.GetGuid(), " [", Label(LinesOf(node)), node.error.empty() ? "" : " color=red", "];\n");
    if (isFused && node.partition->layers.back() == &layer) nodes += "  }\n";
    for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) {
      const OutputSlot* source = layer.GetSource(i);
      if (source == nullptr) continue;
      const std::string label = Label({Text(source->GetTensorInfo())});
      edges += Text("  ", source->GetLayer().GetGuid(), " -> ", layer.GetGuid(), " [", label, "];\n");
    }
  }
  return Text("digraph network {\n  node [shape=box];\n", nodes, edges, "}\n");
}

}  // namespace

std::string ToDot(const Network& network) { return ViewToDot(GraphView(network)); }

std::string ToDot(const OptimizedNetwork& network) { return ViewToDot(GraphView(network)); }

}  // namespace weft
