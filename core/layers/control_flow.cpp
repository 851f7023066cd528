#include "layers/control_flow.h"

#include <algorithm>

#include "graph/inference.h"

namespace weft {
namespace {

using Infos = std::vector<TensorInfo>;

/// The Input or Output layers, by binding id.
std::vector<const Layer*> BoundariesOf(const Network& network, LayerType type) {
  const std::vector<Layer*> layers = network.GetLayers();
  std::vector<const Layer*> found(static_cast<size_t>(std::ranges::count(layers, type, &Layer::GetType)));
  for (const Layer* layer : layers) {
    if (layer->GetType() != type) continue;
    const BindingId id = BindingIdOf(*layer);
    Require(id >= 0 && id < std::ssize(found), "a subgraph's binding ids must count from 0, but ", Describe(*layer),
            " has ", id);
    found[static_cast<size_t>(id)] = layer;
  }
  return found;
}

size_t CountResults(const Subgraph& subgraph) {
  return subgraph ? static_cast<size_t>(std::ranges::count(subgraph->GetLayers(), LayerType::Output, &Layer::GetType))
                  : 0;
}

/// Checks a subgraph against what it is given, and returns what it gives back.
Infos InferSubgraph(const Subgraph& subgraph, const char* name, const Infos& arguments) {
  Require(subgraph != nullptr, "it has no ", name);
  static thread_local int depth = 0;
  struct Guard {
    ~Guard() { --depth; }
  };
  const Guard guard;
  CheckSubgraphDepth(++depth);
  CheckBindings(*subgraph);
  for (const Layer* layer : subgraph->GetLayersInOrder()) InferOutputs(*layer);

  const std::vector<const Layer*> inputs = BoundariesOf(*subgraph, LayerType::Input);
  Require(inputs.size() == arguments.size(), "the ", name, " has ", inputs.size(), " inputs, but is given ",
          arguments.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& expected = inputs[i]->GetOutputSlot().GetTensorInfo();
    Require(MayBeEqual(expected, arguments[i]), "input ", i, " of the ", name, " must be ", expected, ", but is given ",
            arguments[i]);
  }
  Infos results;
  for (const Layer* output : BoundariesOf(*subgraph, LayerType::Output))
    results.push_back(output->GetSource(0)->GetTensorInfo());
  return results;
}

void AppendArguments(Infos& infos, const Operation& operation, size_t skipped) {
  for (const Tensor* argument : ArgumentsOf(operation, skipped)) infos.push_back(argument->info);
}

void RequireOneValue(const TensorInfo& info, DataType type, const char* name) {
  Require(info.type == type && (!info.IsFixed() || info.ElementCount() == 1), "the ", name, " must be one ", type,
          ", but is ", info);
}

void InferIf(Operation& operation) {
  const auto& branches = operation.As<IfDescriptor>();
  RequireOneValue(operation.Input().info, DataType::Bool, "condition");
  Infos arguments;
  AppendArguments(arguments, operation, 1);
  const Infos first = InferSubgraph(branches.thenBranch, "thenBranch", arguments);
  const Infos second = InferSubgraph(branches.elseBranch, "elseBranch", arguments);
  Require(first.size() == second.size(), "one branch has ", first.size(), " outputs and the other ", second.size());
  for (size_t i = 0; i < first.size(); ++i) operation.Output(i).info = EitherOf(first[i], second[i]);
}

void InferLoop(Operation& operation) {
  const auto& loop = operation.As<LoopDescriptor>();
  if (operation.Has(0)) RequireOneValue(operation.Input(0).info, DataType::Int64, "count");
  if (operation.Has(1)) RequireOneValue(operation.Input(1).info, DataType::Bool, "condition");
  Infos arguments = {{.type = DataType::Int64}, {.type = DataType::Bool}};
  AppendArguments(arguments, operation, 2);
  const Infos results = InferSubgraph(loop.body, "body", arguments);
  Require(loop.carried >= 0 && loop.carried <= std::ssize(arguments) - 2 && loop.carried < std::ssize(results),
          "the body has too few inputs or outputs for a condition and ", loop.carried, " carried values");
  RequireOneValue(results[0], DataType::Bool, "body's first output");
  for (const int64_t index : loop.growing) {
    Require(index >= 0 && index < loop.carried, "there is no carried value ", index, " to grow");
    Shape& shape = arguments[static_cast<size_t>(index) + 2].shape;
    if (!shape.empty()) shape[0] = kOpen;
  }
  for (size_t i = 0; i + 1 < results.size(); ++i) {
    const TensorInfo& result = results[i + 1];
    if (std::cmp_less(i, loop.carried)) {
      operation.Output(i).info = EitherOf(arguments[i + 2], result);
    } else {
      TensorInfo& stacked = operation.Output(i).info = EitherOf(result, result);
      if (stacked.hasRank) stacked.shape.insert(stacked.shape.begin(), kOpen);
    }
  }
}

}  // namespace

void CheckSubgraphDepth(int depth) {
  if (depth > kMaxSubgraphDepth) {
    Fail(ErrorCode::LimitExceeded, "subgraphs and functions can be nested at most ", kMaxSubgraphDepth, " deep");
  }
}

std::vector<Subgraph*> SubgraphsOf(const Layer& layer) {
  std::vector<Subgraph*> subgraphs;
  for (const Field& field : layer.GetDescriptor().Fields()) {
    if (Subgraph* const* subgraph = std::get_if<Subgraph*>(&field.value)) subgraphs.push_back(*subgraph);
  }
  return subgraphs;
}

void CheckNesting(const Network& network, int depth) {
  CheckSubgraphDepth(depth);
  for (const Layer* layer : network.GetLayers()) {
    for (const Subgraph* subgraph : SubgraphsOf(*layer)) {
      if (*subgraph) CheckNesting(**subgraph, depth + 1);
    }
  }
}

std::vector<const Tensor*> ArgumentsOf(const Operation& operation, size_t skipped) {
  // The layer always has a slot for the first of them.
  if (operation.inputs.size() == skipped + 1 && !operation.Has(skipped)) return {};
  for (size_t i = skipped; i < operation.inputs.size(); ++i)
    Require(operation.Has(i), "input ", i, " is not connected");
  return {operation.inputs.begin() + static_cast<ptrdiff_t>(skipped), operation.inputs.end()};
}

TensorInfo EitherOf(const TensorInfo& a, const TensorInfo& b) {
  Require(a.type == b.type, "a result can't be both ", a, " and ", b);
  if (!a.hasRank || !b.hasRank || a.shape.size() != b.shape.size()) return {.type = a.type, .hasRank = false};
  TensorInfo either{.shape = a.shape, .type = a.type};
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) either.shape[axis] = kOpen;
  }
  return either;
}

const LayerDefinition kIfLayer = {
    .inputs = "condition, inputs?...",
    .countOutputs = [](const Descriptor& descriptor) { return CountResults(descriptor.As<IfDescriptor>().thenBranch); },
    .inferTypes = InferIf,
    .allocatesOutputs = true};

const LayerDefinition kLoopLayer = {
    .inputs = "count?, condition?, inputs?...",
    .countOutputs =
        [](const Descriptor& descriptor) {
          return std::max<size_t>(CountResults(descriptor.As<LoopDescriptor>().body), 1) - 1;
        },
    .inferTypes = InferLoop,
    .allocatesOutputs = true};

}  // namespace weft
