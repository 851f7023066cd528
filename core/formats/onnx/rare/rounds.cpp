#include "formats/onnx/rare/rounds.h"

#include "formats/common/operators.h"
#include "formats/onnx/scope.h"
#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

constexpr int64_t kMostWrittenOut = 4;

struct Repetition {
  const Node& node;
  const Values& initial;
  const RoundBuilder& build;

  Composer In(Body& body) const { return {body.network, node.GetName()}; }
  Value Take(Body& body, Value value) const { return body.Import(value, node.GetScope().GetBody()); }

  Values Build(Body& body, Value number, const Values& carried) const {
    return build({In(body), number, carried, [&](Value value) { return Take(body, value); }});
  }

  Values WriteOut(Body& body, int64_t count) const {
    Values carried;
    for (Value value : initial) carried.push_back(Take(body, value));
    std::vector<Values> stacks;
    for (int64_t i = 0; i < count; ++i) {
      carried = Build(body, In(body).Scalar(static_cast<double>(i), DataType::Int64), carried);
      stacks.resize(carried.size() - initial.size());
      for (size_t k = 0; k < stacks.size(); ++k) stacks[k].push_back(carried[initial.size() + k]);
      carried.resize(initial.size());
    }
    for (const Values& items : stacks) carried.push_back(common::Stack(In(body), items, 0));
    return carried;
  }

  Values AddLoop(Body& outer, Value count) const {
    Values captured;
    Body body(outer, captured);
    Value number = body.AddInput({.type = DataType::Int64});
    Value goesOn = body.AddInput({.type = DataType::Bool});
    Producers inputs = {Take(outer, count), nullptr};
    Values carried;
    for (Value value : initial) {
      inputs.emplace_back(Take(outer, value));
      carried.push_back(body.AddInput(EitherOf(value->GetTensorInfo(), value->GetTensorInfo())));
    }
    Values results = Build(body, number, carried);
    results.insert(results.begin(), goesOn);
    body.AddOutputs(results);
    inputs.insert(inputs.end(), captured.begin(), captured.end());
    const LoopDescriptor loop{std::make_shared<Network>(body.Finish()), std::ssize(initial)};
    return OutputsOf(In(outer).AddLayer(loop, inputs));
  }
};

}  // namespace

Values Repeat(const Node& node, Value count, const Values& initial, const RoundBuilder& build) {
  const Repetition repetition{node, initial, build};
  const double known = KnownScalar(count).value_or(0);
  Body& body = node.GetScope().GetBody();
  return known >= 1 && known <= kMostWrittenOut ? repetition.WriteOut(body, static_cast<int64_t>(known))
                                                : repetition.AddLoop(body, count);
}

Values RepeatMostlyOnce(const Node& node, Value count, const Values& initial, const RoundBuilder& build) {
  if (KnownScalar(count)) return Repeat(node, count, initial, build);
  const Repetition repetition{node, initial, build};
  Values captured;
  Body once(node.GetScope().GetBody(), captured);
  Body looping(node.GetScope().GetBody(), captured);
  once.AddOutputs(repetition.WriteOut(once, 1));
  looping.AddOutputs(repetition.AddLoop(looping, count));
  Producers inputs = {node.Compare(ComparisonOperation::Equal, count, 1)};
  inputs.insert(inputs.end(), captured.begin(), captured.end());
  const IfDescriptor choice{std::make_shared<Network>(once.Finish()), std::make_shared<Network>(looping.Finish())};
  return OutputsOf(node.AddLayer(choice, inputs));
}

}  // namespace weft::onnx
