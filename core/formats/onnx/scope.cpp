#include "formats/onnx/scope.h"

#include <algorithm>

#include "formats/onnx/node_order.h"
#include "formats/onnx/sequences.h"
#include "formats/onnx/tensors.h"
#include "formats/rare_readers.h"
#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

/// The visitor gets each initializer's name and message, and whether it is sparse.
void ForEachInitializer(Message graph, const std::function<void(std::string_view name, Message, bool)>& visit) {
  for (const Message dense : graph.GetMessages(graph_field::Initializers))
    visit(dense.GetText(tensor_field::Name), dense, false);
  for (const Message sparse : graph.GetMessages(graph_field::SparseInitializers)) {
    visit(sparse.GetMessage(sparse_field::Values).GetText(tensor_field::Name), sparse, true);
  }
}

}  // namespace

Scope::Scope(Model& model, Body& body) : model_(&model), body_(&body) {
  ImportOpsets(model.message, model_field::Opsets);
}

Scope::Scope(Scope& outer, Body& body)
    : model_(outer.model_),
      body_(&body),
      outer_(&outer),
      depth_(outer.depth_ + 1),
      opsets_(outer.opsets_),
      arguments_(outer.arguments_),
      prefix_(outer.prefix_) {
  CheckSubgraphDepth(depth_);
}

void Scope::ImportOpsets(Message owner, Message::Tag field) {
  for (const Message opset : owner.GetMessages(field)) opsets_.push_back(opset);
}

int64_t Scope::OpsetOf(std::string_view domain) const {
  for (auto opset = opsets_.rbegin(); opset != opsets_.rend(); ++opset) {
    if (DomainOf(*opset, opset_field::Domain) == domain) return opset->GetInt(opset_field::Version);
  }
  if (domain.empty()) FailAsDamaged("it names no opset");
  return 1;
}

std::optional<Message> Scope::FindAttribute(std::string_view name) const {
  const auto argument = std::ranges::find(arguments_, name, &Node::Attribute::name);
  return argument != arguments_.end() ? std::optional(argument->message) : std::nullopt;
}

std::vector<Message> Scope::InputsOf(Message graph) {
  std::unordered_map<std::string_view, Entry> constants;
  ForEachInitializer(graph, [&](std::string_view name, Message, bool) { constants[name]; });
  std::vector<Message> inputs = graph.GetMessages(graph_field::Inputs);
  std::erase_if(inputs, [&](Message input) { return constants.contains(input.GetText(value_field::Name)); });
  return inputs;
}

Names Scope::NamesOf(const std::vector<Message>& values) {
  Names names;
  for (const Message value : values) names.push_back(value.GetText(value_field::Name));
  return names;
}

Values Scope::ReadGraph(Message graph, const Values& inputs) {
  ForEachInitializer(graph, [&](std::string_view name, Message tensor, bool isSparse) {
    entries_[name] = {.initializer = tensor, .isSparse = isSparse};
  });
  const Names names = NamesOf(InputsOf(graph));
  Require(names.size() == inputs.size(), "a subgraph has ", names.size(), " inputs, but is given ", inputs.size());
  for (size_t i = 0; i < names.size(); ++i) {
    entries_[names[i]].value = inputs[i];
    if (inputs[i]->name.empty()) inputs[i]->name = names[i];
  }
  return ReadNodes(graph.GetMessages(graph_field::Nodes), NamesOf(graph.GetMessages(graph_field::Outputs)));
}

Values Scope::ReadNodes(const std::vector<Message>& nodes, const Names& outputs) {
  for (const Message node : SortNodes(nodes)) ReadNode(node);
  Values results;
  for (const std::string_view name : outputs) {
    results.push_back(Find(name));
    Require(results.back() != nullptr, "the output '", name, "' has no value");
  }
  return results;
}

Value Scope::Find(std::string_view name) {
  for (Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->entries_.find(name);
    if (found == scope->entries_.end()) continue;
    Entry& entry = found->second;
    if (!entry.refusal.empty()) Node::Refuse(entry.refusal);
    if (entry.initializer && !entry.isSparse && (entry.value == nullptr || scope != this)) {
      if (const std::optional<Packing> packing = PackingOf(entry.initializer->GetInt(tensor_field::Type)))
        return ReadPacked(name, *entry.initializer, *packing);
      Value narrow =
          rareReaders != nullptr ? rareReaders->addNarrowInitializer(*model_, *body_, *entry.initializer) : nullptr;
      if (narrow != nullptr) return (entries_[name] = {.value = narrow, .initializer = entry.initializer}).value;
    }
    if (entry.value == nullptr && entry.initializer) {
      Value text =
          rareReaders != nullptr && !entry.isSparse ? rareReaders->readOnnxText(*this, *entry.initializer) : nullptr;
      if (text != nullptr) return text;
      const Tensor tensor = entry.isSparse ? ReadSparseTensor(*entry.initializer, *model_->files, model_->expansion)
                                           : ReadTensor(*entry.initializer, *model_->files);
      entry.value = Builder(scope->body_->network, std::string(name)).Constant(tensor);
      entry.value->name = name;
      entry.value->GetLayer().isAuxiliary = false;
    }
    if (entry.value == nullptr || scope == this) return entry.value;
    Value imported = body_->Import(entry.value, *scope->body_);
    return entries_[name].value = imported;
  }
  FailAsDamaged("nothing gives the tensor '", name, "'");
}

// Each graph that reads it gets the bytes, since an outer graph could pass on only the unpacked integers.
Value Scope::ReadPacked(std::string_view name, Message initializer, Packing packing) {
  const Composer composer(body_->network, std::string(name));
  Value bytes = composer.Constant(ReadStoredTensor(initializer, *model_->files));
  if (outer_ != nullptr) model_->expansion.ChargeBytes(initializer.ByteCount());
  Value integers = UnpackAll(composer, bytes, packing, initializer.GetInts(tensor_field::Dims));
  integers->name = name;
  body_->packedSources[integers] = {packing, bytes};
  entries_[name] = {.value = integers, .initializer = initializer};
  return integers;
}

void Scope::ReadNode(Message message) {
  // A node with weights or subgraphs counts as many.
  constexpr size_t kBytesPerOperator = 256;
  model_->expansion.Charge(1 + (message.ByteCount() / kBytesPerOperator));
  Node node(*this, message);
  try {
    for (const std::string_view name : message.GetTexts(node_field::Inputs))
      node.inputs.push_back(name.empty() ? nullptr : Find(name));
    Lower(node, message);
    for (const Node::Attribute& attribute : node.attributes) {
      if (!attribute.isRead) Node::Refuse(Text("the attribute '", attribute.name, "'"));
    }
    Publish(node, message);
  } catch (const Error& error) {
    Fail(error.Code(), "node '", node.GetName(), "' (", OperatorOf(message), "): ", error.what());
  }
}

void Scope::Lower(Node& node, Message message) {
  const Model::Implementation found = model_->FindImplementation(message);
  if (!found.function) RefuseStrayContainers(node, found.lowering);
  if (found.function) {
    node.SetOutputs(Call(node, *found.function));
  } else if (found.custom) {
    const CustomDescriptor custom{found.customName, std::ssize(node.outputs), node.GetAllAttributes(), found.custom};
    node.SetOutputs(OutputsOf(node.AddLayer(custom, {node.inputs.begin(), node.inputs.end()})));
  } else if (found.lowering == nullptr) {
    Node::Refuse("the operator");
  } else {
    const int64_t opset = node.Opset();
    if (DomainOf(message, node_field::Domain).empty() && opset > kNewestOpset) {
      Fail(ErrorCode::Unsupported, "opset ", opset, " is not supported: the newest is ", kNewestOpset);
    }
    node.SetOutput(0, rareReaders != nullptr ? rareReaders->lowerWithNarrowTypes(node, *found.lowering)
                                             : found.lowering->lower(node));
  }
}

Values Scope::Call(Node& node, Message function) {
  Scope callee(*this, *body_);
  callee.outer_ = nullptr;
  callee.prefix_ = node.GetName() + "/";
  callee.ImportOpsets(function, function_field::Opsets);
  callee.arguments_ = node.attributes;
  for (const std::string_view name : function.GetTexts(function_field::Attributes)) node.Ignore(name);
  for (const Message fallback : function.GetMessages(function_field::Defaults)) {
    callee.arguments_.push_back({fallback.GetText(attribute_field::Name), fallback});
    node.Ignore(callee.arguments_.back().name);
  }
  const Names inputs = function.GetTexts(function_field::Inputs);
  Require(node.inputs.size() <= inputs.size(), "the function has only ", inputs.size(), " inputs");
  for (size_t i = 0; i < inputs.size(); ++i) callee.entries_[inputs[i]].value = node.OptionalInput(i);
  return callee.ReadNodes(function.GetMessages(function_field::Nodes), function.GetTexts(function_field::Outputs));
}

void Scope::Publish(const Node& node, Message message) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!node.WantsOutput(i)) continue;
    const std::string_view name = node.outputNames[i];
    Value value = node.outputs[i];
    if (value == nullptr) {
      entries_[name] = {.refusal = Text("output ", i, " of ", OperatorOf(message), ", '", name, "',")};
      continue;
    }
    // A node that passes a tensor on gets a view of it, so that it can still be watched under its own name.
    if (!value->name.empty() && !value->known.HasMemory()) value = node.Add(UnsqueezeDescriptor{}, value);
    if (value->name.empty()) {
      value->name = Qualify(name);
      value->GetLayer().isAuxiliary = false;
      value->GetLayer().operatorName = OperatorOf(message);
    }
    entries_[name] = {.value = value};
  }
}

}  // namespace weft::onnx
