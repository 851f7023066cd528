#include "formats/tflite/node.h"
#include "layers/control_flow.h"

namespace weft::tflite {
namespace {

/// A subgraph that is being built.
struct Body {
  Value AddInput(const TensorInfo& info) { return &network->AddInputLayer(inputs++, info)->GetOutputSlot(); }

  /// A value that is the same in every run becomes a constant here too, so that weights can be packed.
  Value Pass(Value outer, const TensorInfo& info, bool isUnchanged) {
    Value input = AddInput(info);
    return isUnchanged && outer->known.HasMemory() ? Builder(*network, outer->name).Constant(outer->known) : input;
  }

  void AddOutputs(const std::vector<Value>& results) const {
    BindingId id = 0;
    for (Value result : results) network->AddOutputLayer(id++, result);
  }

  std::shared_ptr<Network> network = std::make_shared<Network>();
  BindingId inputs = 0;
};

}  // namespace

std::vector<Value> LowerIf(const Node& node, int64_t thenGraph, int64_t elseGraph) {
  const auto branch = [&](int64_t graph) {
    Body body;
    std::vector<Value> arguments;
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      arguments.push_back(body.Pass(node.Input(i), node.Input(i)->GetTensorInfo(), true));
    }
    body.AddOutputs(node.graphs->Inline(graph, body.network.get(), arguments));
    return body.network;
  };
  return OutputsOf(
      node.AddLayer(IfDescriptor{branch(thenGraph), branch(elseGraph)}, {node.inputs.begin(), node.inputs.end()}));
}

namespace {

std::vector<Value> If(const Node& node) {
  const auto& options = node.GetOptions<IfOptions>();
  return LowerIf(node, options.then_graph(), options.else_graph());
}

std::vector<Value> While(const Node& node) {
  const auto& options = node.GetOptions<WhileOptions>();
  const auto test = [&](Network* network, const std::vector<Value>& values) {
    const std::vector<Value> results = node.graphs->Inline(options.condition_graph(), network, values);
    Require(results.size() == 1, "its condition must have one output");
    return results[0];
  };
  std::vector<TensorInfo> infos;
  for (size_t i = 0; i < node.inputs.size(); ++i) infos.push_back(node.Input(i)->GetTensorInfo());
  // The body is read again, with more left open, for as long as it changes a shape.
  while (true) {
    Body body;
    body.AddInput({.type = DataType::Int64});
    body.AddInput({.type = DataType::Bool});
    std::vector<Value> values;
    for (size_t i = 0; i < infos.size(); ++i) {
      values.push_back(body.Pass(node.Input(i), infos[i], node.graphs->PassesOn(options.body_graph(), i)));
    }
    values = node.graphs->Inline(options.body_graph(), body.network.get(), values);
    Require(values.size() == infos.size(), "its body must have as many outputs as inputs");
    bool isSettled = true;
    for (size_t i = 0; i < infos.size(); ++i) {
      TensorInfo either = EitherOf(infos[i], values[i]->GetTensorInfo());
      isSettled = isSettled && either.shape == infos[i].shape && either.hasRank == infos[i].hasRank;
      infos[i] = std::move(either);
    }
    if (!isSettled) continue;
    values.insert(values.begin(), test(body.network.get(), values));
    body.AddOutputs(values);
    Producers arguments = {nullptr, test(nullptr, node.inputs)};
    arguments.insert(arguments.end(), node.inputs.begin(), node.inputs.end());
    return OutputsOf(node.AddLayer(LoopDescriptor{body.network, std::ssize(infos)}, arguments));
  }
}

constexpr Lowering kLowerings[] = {{"IF", nullptr, If, Lowering::Raw}, {"WHILE", nullptr, While, Lowering::Raw}};

}  // namespace

std::span<const Lowering> ControlFlowLowerings() { return kLowerings; }

}  // namespace weft::tflite
