#include "formats/onnx/rare/region.h"

#include "formats/common/operators.h"
#include "formats/onnx/control_flow.h"
#include "layers/control_flow.h"

namespace weft::onnx {

Region::Region(const Node& node) : Region(node, node.GetScope().GetBody(), node.GetScope().GetBody()) {}

Region::Region(const Node& node, Body& body, Body& outer)
    : Composer(body.network, node.GetName()), node_(&node), body_(&body), outer_(&outer) {}

Value Region::Take(Value value) const { return value != nullptr ? body_->Import(value, *outer_) : nullptr; }

Values Region::WriteOut(int64_t count, const Values& initial, const RoundBuilder& build) const {
  Values carried = initial;
  std::vector<Values> stacks;
  for (int64_t i = 0; i < count; ++i) {
    carried = build(Inner(*body_), Scalar(static_cast<double>(i), DataType::Int64), carried);
    stacks.resize(carried.size() - initial.size());
    for (size_t k = 0; k < stacks.size(); ++k) stacks[k].push_back(carried[initial.size() + k]);
    carried.resize(initial.size());
  }
  for (const Values& items : stacks)
    carried.push_back(count == 1 ? Unsqueeze(items[0], 0) : common::Stack(*this, items, 0));
  return carried;
}

Values Region::Repeat(Value count, const Values& initial, const RoundBuilder& build) const {
  constexpr int64_t kMostWrittenOut = 4;
  if (const double known = KnownScalar(count).value_or(0); known >= 1 && known <= kMostWrittenOut)
    return WriteOut(static_cast<int64_t>(known), initial, build);
  Values captured;
  Body body(*body_, captured);
  Value number = body.AddInput({.type = DataType::Int64});
  Value goesOn = body.AddInput({.type = DataType::Bool});
  Values carried;
  for (Value value : initial)
    carried.push_back(body.AddInput(EitherOf(value->GetTensorInfo(), value->GetTensorInfo())));
  Values results = build(Inner(body), number, carried);
  results.insert(results.begin(), goesOn);
  body.AddOutputs(results);
  Producers inputs = {count, nullptr};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  inputs.insert(inputs.end(), captured.begin(), captured.end());
  return OutputsOf(AddLayer(LoopDescriptor{std::make_shared<Network>(body.Finish()), std::ssize(initial)}, inputs));
}

Values Region::Choose(Value condition, const BranchBuilder& ifSo, const BranchBuilder& otherwise) const {
  if (const std::optional<double> known = KnownScalar(condition))
    return (*known != 0 ? ifSo : otherwise)(Inner(*body_));
  Values captured;
  Branch first{Body(*body_, captured)};
  Branch second{Body(*body_, captured)};
  first.results = ifSo(Inner(first.body));
  second.results = otherwise(Inner(second.body));
  return AddIf(*this, condition, first, second, captured);
}

}  // namespace weft::onnx
