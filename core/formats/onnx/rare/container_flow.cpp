// Optionals, and If and Loop where they give or carry sequences and optionals.
#include "formats/onnx/rare/container_flow.h"

#include <algorithm>

#include "formats/onnx/rare/passage.h"

namespace weft::onnx {
namespace {

template <class T>
void Append(std::vector<T>& list, const Values& more) {
  list.insert(list.end(), more.begin(), more.end());
}

bool HasContainer(const Body& body, const Values& values) {
  return std::ranges::any_of(values, [&](Value value) { return body.FindContainer(value) != nullptr; });
}

/// A value for each passage, and then the tensors that are left.
Values RestoreAll(const Node& node, const std::vector<Passage>& passages, std::span<const Value> tensors) {
  const SegmentComposer composer(node);
  Values values;
  for (const Passage& passage : passages)
    values.push_back(ValueOf(composer.GetBody(), passage.Restore(composer, tensors)));
  values.insert(values.end(), tensors.begin(), tensors.end());
  return values;
}

Values JoinBranches(Node& node, Branch& first, Branch& second, const Values& captured) {
  if (!HasContainer(first.body, first.results) && !HasContainer(second.body, second.results))
    return AddIf(node, node.Input(), first, second, captured);
  const Values firstResults = std::exchange(first.results, {});
  const Values secondResults = std::exchange(second.results, {});
  Require(firstResults.size() == secondResults.size(), "one branch has ", firstResults.size(),
          " outputs and the other ", secondResults.size());
  std::vector<Passage> passages;
  for (size_t i = 0; i < firstResults.size(); ++i) {
    const Contents one = ContentsOf(node, first.body, firstResults[i]);
    const Contents other = ContentsOf(node, second.body, secondResults[i]);
    Passage& passage = passages.emplace_back(one);
    passage.Admit(other);
    Append(first.results, passage.Flatten(SegmentComposer(node, first.body), one));
    Append(second.results, passage.Flatten(SegmentComposer(node, second.body), other));
    node.GetScope().GetModel().expansion.Charge(passage.Infos().size());
  }
  return RestoreAll(node, passages, AddIf(node, node.Input(), first, second, captured));
}

/// Reads a loop's body once. Nothing if the passages had to be widened for what it gives.
std::optional<LoopDescriptor> ReadRound(const Node& node, Body& body, std::vector<Passage>& passages,
                                        const BodyReader& read) {
  const SegmentComposer composer(node, body);
  Values inputs = {body.AddInput({.type = DataType::Int64}), body.AddInput({.type = DataType::Bool})};
  Values tensors;
  for (const Passage& passage : passages) {
    for (const TensorInfo& info : passage.Infos()) tensors.push_back(body.AddInput(info));
  }
  node.GetScope().GetModel().expansion.Charge(tensors.size());
  std::vector<Contents> before;
  for (std::span<const Value> rest = tensors; const Passage& passage : passages)
    inputs.push_back(ValueOf(body, before.emplace_back(passage.Restore(composer, rest))));

  Scope scope(node.GetScope(), body);
  const Values results = read(scope, inputs);
  Require(results.size() > passages.size(), "the body has too few outputs");
  std::vector<Contents> after;
  bool isStable = true;
  for (size_t i = 0; i < passages.size(); ++i)
    isStable = passages[i].Admit(after.emplace_back(ContentsOf(node, body, results[i + 1]))) && isStable;
  if (!isStable) return {};

  LoopDescriptor loop{.carried = std::ssize(tensors)};
  Values outputs = {results.front()};
  for (size_t i = 0; i < passages.size(); ++i) {
    const size_t growing = passages[i].CountGrowing(before[i], after[i]);
    Append(outputs, growing > 0 ? passages[i].FlattenGrowth(composer, before[i], after[i])
                                : passages[i].Flatten(composer, after[i]));
    for (size_t back = growing; back > 0; --back)
      loop.growing.push_back(static_cast<int64_t>(outputs.size() - 1 - back));
  }
  outputs.insert(outputs.end(), results.begin() + 1 + std::ssize(passages), results.end());
  body.AddOutputs(outputs);
  loop.body = std::make_shared<Network>(body.Finish());
  return loop;
}

Value LowerLoop(Node& node) {
  const Values initial = CarriedInputsOf(node);
  if (!HasContainer(node.GetScope().GetBody(), initial)) return FindLowering("Loop")->lower(node);
  return node.SetOutputs(
      AddLoopOfContainers(node, node.OptionalInput(0), node.OptionalInput(1), initial, ReaderOfLoop(node)));
}

// An outer loop's sequence may be empty in its first round, when this loop would have no rounds over it. So a body that
// doesn't fit is a fault only if it is entered, as a branch is.
Value Loop(Node& node) {
  const Values initial = CarriedInputsOf(node);
  if (!node.GetScope().GetBody().isTentative || node.outputs.size() > initial.size()) return LowerLoop(node);
  Value first = nullptr;
  const std::optional<std::string> fault = TryToRead([&] { first = LowerLoop(node); });
  if (!fault) return first;
  Value enters = node.OptionalInput(1) != nullptr ? node.Input(1) : node.Scalar(1, DataType::Bool);
  if (Value count = node.OptionalInput(0))
    enters = node.Binary(BinaryOperation::And, enters, node.Compare(ComparisonOperation::Greater, count, 0));
  SegmentComposer(node).Assert(node.Unary(UnaryOperation::Not, enters),
                               "the inputs lead to a loop that can't run: " + *fault);
  return node.SetOutputs(initial);
}

Value Optional(Node& node) {
  node.Ignore("type");
  Body& body = node.GetScope().GetBody();
  Value input = node.OptionalInput(0);
  Contents contents = input != nullptr ? ContentsOf(node, body, input) : Contents{Contents::Kind::Nothing};
  if (!contents.IsOptional()) contents.isPresent = {node.Scalar(input != nullptr ? 1 : 0, DataType::Bool), &body};
  return ValueOf(body, std::move(contents));
}

Value OptionalHasElement(Node& node) {
  Body& body = node.GetScope().GetBody();
  const Item isPresent = node.OptionalInput(0) != nullptr ? ContentsOf(node, body, node.Input()).isPresent : Item();
  return isPresent.value != nullptr ? body.Import(isPresent) : FindLowering("OptionalHasElement")->lower(node);
}

Value OptionalGetElement(Node& node) {
  Body& body = node.GetScope().GetBody();
  const Contents contents = ContentsOf(node, body, node.Input());
  return contents.IsOptional() ? ValueOf(body, Unwrap(node, contents)) : node.Input();
}

constexpr Lowering kLowerings[] = {
    {"If", [](Node& node) { return LowerIf(node, JoinBranches); }},
    {"Loop", Loop},
    {"Optional", Optional},
    {"OptionalGetElement", OptionalGetElement},
    {"OptionalHasElement", OptionalHasElement},
};

}  // namespace

Values AddLoopOfContainers(const Node& node, Value count, Value condition, const Values& initial,
                           const BodyReader& read) {
  const SegmentComposer outer(node);
  std::vector<Contents> starts;
  std::vector<Passage> passages;
  for (Value value : initial) passages.emplace_back(starts.emplace_back(ContentsOf(node, outer.GetBody(), value)));
  while (true) {
    Values captured;
    Body body(outer.GetBody(), captured);
    body.isTentative = true;
    const std::optional<LoopDescriptor> loop = ReadRound(node, body, passages, read);
    if (!loop) continue;
    Producers arguments = {count, condition};
    for (size_t i = 0; i < passages.size(); ++i) Append(arguments, passages[i].Flatten(outer, starts[i]));
    Append(arguments, captured);
    return RestoreAll(node, passages, OutputsOf(outer.AddLayer(*loop, arguments)));
  }
}

std::span<const Lowering> ContainerFlowLowerings() { return kLowerings; }

}  // namespace weft::onnx
