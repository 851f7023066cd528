#include "ahead/specialize.h"

#include <algorithm>
#include <unordered_map>

#include "graph/builder.h"
#include "graph/inference.h"

namespace weft::ahead {
namespace {

using Values = std::vector<Value>;
using Sizes = std::map<std::string, int64_t>;

/// Each round is a copy of the body, with calls and weights of its own.
constexpr int64_t kMostRounds = 1024;

const Shape* FindGivenShape(const FixedInputs& given, const std::string& key) {
  if (const auto constant = given.constants.find(key); constant != given.constants.end())
    return &constant->second.info.shape;
  const auto shape = given.shapes.find(key);
  return shape != given.shapes.end() ? &shape->second : nullptr;
}

/// Also throws for a name that the network lacks.
Sizes FindDimensions(const Network& network, const FixedInputs& given) {
  Sizes sizes;
  std::vector<std::string> keys;
  std::vector<std::string> dimensions;
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() != LayerType::Input) continue;
    const Shape* shape = FindGivenShape(given, keys.emplace_back(KeyOf(*layer)));
    const std::vector<std::string>& names = layer->GetOutputSlot().GetTensorInfo().dimensionNames;
    for (size_t axis = 0; axis < names.size(); ++axis) {
      if (names[axis].empty()) continue;
      dimensions.push_back(names[axis]);
      if (axis == 0) sizes.try_emplace(names[axis], 1);
      if (shape != nullptr && axis < shape->size()) sizes[names[axis]] = (*shape)[axis];
    }
  }
  const auto requireKnown = [](const std::string& name, const std::vector<std::string>& known, const char* what) {
    if (std::ranges::count(known, name) == 0) Fail(ErrorCode::InvalidArgument, "the model has no ", what, name, "'");
  };
  for (const auto& entry : given.shapes) requireKnown(entry.first, keys, "input '");
  for (const auto& entry : given.constants) requireKnown(entry.first, keys, "input '");
  for (const auto& [name, size] : given.dimensions) {
    requireKnown(name, dimensions, "dimension '");
    sizes[name] = size;
  }
  return sizes;
}

TensorInfo FixShape(const Layer& input, const FixedInputs& given, const Sizes& dimensions) {
  const std::string key = KeyOf(input);
  const TensorInfo& open = input.GetOutputSlot().GetTensorInfo();
  TensorInfo info{.shape = open.shape, .type = open.type, .hasRank = open.hasRank, .quantization = open.quantization};
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    if (info.shape[axis] != kOpen) continue;
    const auto named = dimensions.find(axis < open.dimensionNames.size() ? open.dimensionNames[axis] : "");
    if (axis == 0) info.shape[axis] = 1;
    if (named != dimensions.end()) info.shape[axis] = named->second;
  }
  if (const Shape* shape = FindGivenShape(given, key)) {
    info.shape = *shape;
    info.hasRank = true;
  }
  if (!MayBeEqual(info, open))
    Fail(ErrorCode::InvalidArgument, "the input '", key, "' must be ", open, ", but is given the shape ", info.shape);
  if (!info.IsFixed())
    Fail(ErrorCode::InvalidArgument, "the input '", key, "' is ", open, ", and a compiled model needs its whole shape");
  return info;
}

/// The one element of a count or a condition, if it is the same in every run.
std::optional<int64_t> KnownValueOf(Value value) {
  if (!value->known.HasMemory() || value->known.info.ElementCount() != 1) return {};
  return Read<int64_t>(value->known).front();
}

class Copier {
 public:
  explicit Copier(Network& target) : target_(&target) {}

  /// Gives each Input layer the value that `inputOf` has for it, and hands each Output layer its value.
  void CopyNetwork(const Network& network, const std::function<Value(const Layer&)>& inputOf,
                   const std::function<void(const Layer&, Value)>& takeOutput) {
    std::unordered_map<const Layer*, Values> results;
    for (const Layer* layer : network.GetLayersInOrder()) {
      Values sources;
      for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
        const OutputSlot* source = layer->GetSource(i);
        sources.push_back(source != nullptr ? results[&source->GetLayer()][source->GetIndex()] : nullptr);
      }
      if (layer->GetType() == LayerType::Input) {
        results[layer] = {inputOf(*layer)};
      } else if (layer->GetType() == LayerType::Output) {
        takeOutput(*layer, sources.front());
      } else {
        results[layer] = CopyLayer(*layer, sources);
      }
    }
  }

 private:
  Values Call(const Network& subgraph, std::span<const Value> arguments) {
    Values results;
    CopyNetwork(
        subgraph, [&](const Layer& input) { return arguments[static_cast<size_t>(BindingIdOf(input))]; },
        [&](const Layer& output, Value value) {
          const auto index = static_cast<size_t>(BindingIdOf(output));
          results.resize(std::max(results.size(), index + 1));
          results[index] = value;
        });
    return results;
  }

  /// Nothing unless every round is decided. What it has added by then is dead.
  std::optional<Values> Unroll(const Layer& layer, const Values& sources) {
    const auto& loop = layer.GetDescriptor().As<LoopDescriptor>();
    const Builder builder(*target_, layer.GetName());
    const std::optional<int64_t> count = sources[0] != nullptr ? KnownValueOf(sources[0]) : INT64_MAX;
    const auto carried = static_cast<size_t>(loop.carried);
    Values arguments = sources;
    if (arguments[1] == nullptr) arguments[1] = builder.Scalar(1, DataType::Bool);
    std::vector<Producers> stacks(layer.GetNumOutputSlots() - carried);
    for (int64_t round = 0;; ++round) {
      const std::optional<int64_t> goesOn = KnownValueOf(arguments[1]);
      if (round >= count.value_or(INT64_MAX) || goesOn == 0) break;
      if (!count || !goesOn || round == kMostRounds) return {};
      arguments[0] = builder.Scalar(static_cast<double>(round), DataType::Int64);
      Values results = Call(*loop.body, arguments);
      for (size_t i = 0; i < carried; ++i) {
        if (std::ranges::count(loop.growing, static_cast<int64_t>(i)) > 0)
          results[1 + i] = builder.Add(ConcatDescriptor{0}, {arguments[2 + i], results[1 + i]});
      }
      arguments[1] = results[0];
      std::copy_n(results.begin() + 1, carried, arguments.begin() + 2);
      for (size_t i = 0; i < stacks.size(); ++i)
        stacks[i].emplace_back(builder.Add(UnsqueezeDescriptor{{0}}, {results[1 + carried + i]}));
    }
    Values results(arguments.begin() + 2, arguments.begin() + 2 + static_cast<ptrdiff_t>(carried));
    for (const Producers& stack : stacks) {
      if (stack.empty()) return {};
      results.push_back(builder.Add(ConcatDescriptor{0}, stack));
    }
    return results;
  }

  Values CopyLayer(const Layer& layer, const Values& sources) {
    if (const auto* branches = layer.GetDescriptor().If<IfDescriptor>()) {
      if (const std::optional<int64_t> condition = KnownValueOf(sources[0]))
        return Call(*(condition != 0 ? branches->thenBranch : branches->elseBranch), std::span(sources).subspan(1));
    }
    if (layer.GetType() == LayerType::Loop) {
      if (std::optional<Values> results = Unroll(layer, sources)) return *std::move(results);
    }
    Layer& copy = *target_->AddLayer(layer.GetDescriptor(), {sources.begin(), sources.end()}, layer.GetName());
    copy.isAuxiliary = layer.isAuxiliary;
    for (size_t i = 0; i < layer.GetNumOutputSlots(); ++i) {
      if (const auto& declared = layer.GetOutputSlot(i).GetDeclaredTensorInfo())
        copy.GetOutputSlot(i).SetTensorInfo(*declared);
    }
    InferOutputs(copy);
    return OutputsOf(copy);
  }

  Network* target_;
};

}  // namespace

Network Specialize(const Network& network, const FixedInputs& inputs) {
  Network checked = network.Clone();
  checked.InferTensorInfos();
  const Sizes dimensions = FindDimensions(checked, inputs);
  Network fixed;
  const auto addInput = [&](const Layer& input) -> Value {
    const TensorInfo info = FixShape(input, inputs, dimensions);
    const auto constant = inputs.constants.find(KeyOf(input));
    if (constant == inputs.constants.end())
      return &fixed.AddInputLayer(BindingIdOf(input), info, input.GetName())->GetOutputSlot();
    if (constant->second.info.type != info.type) {
      Fail(ErrorCode::InvalidArgument, "the input '", constant->first, "' must be ", info, ", but is given ",
           constant->second.info);
    }
    return Builder(fixed, input.GetName()).Constant(constant->second);
  };
  Copier(fixed).CopyNetwork(checked, addInput, [&](const Layer& output, Value value) {
    fixed.AddLayer(output.GetDescriptor(), {value}, output.GetName());
  });
  return fixed;
}

}  // namespace weft::ahead
