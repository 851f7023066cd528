#include <algorithm>
#include <utility>

#include "formats/onnx/control_flow.h"
#include "formats/onnx/sequences.h"
#include "layers/control_flow.h"

namespace weft::onnx {
namespace {

Subgraph Finish(Body& body) { return std::make_shared<Network>(body.Finish()); }

Values AddCaller(const Composer& composer, const Descriptor& descriptor, Producers inputs, const Values& captured) {
  inputs.insert(inputs.end(), captured.begin(), captured.end());
  return OutputsOf(composer.AddLayer(descriptor, inputs));
}

Value If(Node& node) {
  return LowerIf(node, [](Node& caller, Branch& first, Branch& second, const Values& captured) {
    return AddIf(caller, caller.Input(), first, second, captured);
  });
}

// The carried values start out with the shapes of the initial ones, and are opened up until the body keeps to them.
Values AddLoop(Scope& scope, const std::string& name, Value count, Value condition, const Values& initial,
               const BodyReader& read) {
  std::vector<TensorInfo> infos;
  for (Value value : initial) infos.push_back(EitherOf(value->GetTensorInfo(), value->GetTensorInfo()));
  while (true) {
    Values captured;
    Body body(scope.GetBody(), captured);
    Values inputs = {body.AddInput({.type = DataType::Int64}), body.AddInput({.type = DataType::Bool})};
    for (const TensorInfo& info : infos) inputs.push_back(body.AddInput(info));
    Scope inner(scope, body);
    const Values results = read(inner, inputs);
    Require(results.size() > initial.size(), "the body has too few outputs");
    bool isStable = true;
    for (size_t i = 0; i < infos.size(); ++i) {
      const TensorInfo wider = EitherOf(infos[i], results[i + 1]->GetTensorInfo());
      isStable = std::exchange(infos[i], wider) == wider && isStable;
    }
    if (!isStable) continue;
    body.AddOutputs(results);
    Producers arguments = {count, condition};
    arguments.insert(arguments.end(), initial.begin(), initial.end());
    return AddCaller(Composer(scope.GetBody().network, name), LoopDescriptor{Finish(body), std::ssize(initial)},
                     arguments, captured);
  }
}

Values InputsFrom(const Node& node, size_t first, size_t last) {
  Values inputs;
  for (size_t i = first; i < last; ++i) inputs.push_back(node.Input(i));
  return inputs;
}

Value Loop(Node& node) {
  RefuseStrayContainers(node, nullptr);
  return node.SetOutputs(AddLoop(node.GetScope(), node.GetName(), node.OptionalInput(0), node.OptionalInput(1),
                                 CarriedInputsOf(node), ReaderOfLoop(node)));
}

/// A loop over the first axis of some sequences. The body takes the states and an item of each, and gives the states
/// and any items to stack.
Values AddScan(Scope& scope, const std::string& name, const Values& states, const Values& sequences,
               const BodyReader& read) {
  const Composer outer(scope.GetBody().network, name);
  Value count = outer.Size(sequences[0], 0);
  for (Value sequence : sequences) {
    if (sequence == sequences[0]) continue;
    outer.AddLayer(AssertDescriptor{"the sequences differ in length"},
                   {outer.Compare(ComparisonOperation::Equal, outer.Size(sequence, 0), count)});
  }
  return AddLoop(scope, name, count, nullptr, states, [&](Scope& inner, const Values& inputs) {
    Body& body = inner.GetBody();
    Values arguments(inputs.begin() + 2, inputs.end());
    for (Value sequence : sequences)
      arguments.push_back(Composer(body.network, name).Gather(body.Import(sequence, scope.GetBody()), inputs[0]));
    Values results = read(inner, arguments);
    results.insert(results.begin(), inputs[1]);
    return results;
  });
}

int64_t EntryOf(const Ints& list, size_t index) {
  Require(list.empty() || index < list.size(), "the list ", list, " is too short");
  return list.empty() ? 0 : list[index];
}

Value Scan(Node& node) {
  const bool hasBatch = node.Opset() < 9;
  if (hasBatch && node.OptionalInput(0) != nullptr) Node::Refuse("the input sequence_lens");
  const Values inputs = InputsFrom(node, hasBatch ? 1 : 0, node.inputs.size());
  const int64_t sequenceCount = node.GetInt("num_scan_inputs");
  Require(sequenceCount >= 1 && sequenceCount <= std::ssize(inputs), "num_scan_inputs can't be ", sequenceCount);
  const size_t stateCount = inputs.size() - static_cast<size_t>(sequenceCount);
  const Message graph = node.GetGraph("body");
  const Ints inputAxes = node.GetInts("scan_input_axes");
  const Ints inputDirections = node.GetInts(hasBatch ? "directions" : "scan_input_directions");
  const Ints outputAxes = node.GetInts("scan_output_axes");
  const Ints outputDirections = node.GetInts("scan_output_directions");

  const BodyReader scan = [&](Scope& scope, const Values& given) {
    const Composer composer(scope.GetBody().network, node.GetName());
    Values sequences;
    for (size_t i = 0; stateCount + i < given.size(); ++i) {
      Value sequence = composer.MoveAxis(given[stateCount + i], EntryOf(inputAxes, i), 0);
      sequences.push_back(EntryOf(inputDirections, i) != 0 ? composer.Reverse(sequence, 0) : sequence);
    }
    Values results = AddScan(scope, node.GetName(), {given.begin(), given.end() - std::ssize(sequences)}, sequences,
                             [&](Scope& inner, const Values& items) { return inner.ReadGraph(graph, items); });
    for (size_t i = 0; stateCount + i < results.size(); ++i) {
      Value& stack = results[stateCount + i];
      stack = composer.MoveAxis(EntryOf(outputDirections, i) != 0 ? composer.Reverse(stack, 0) : stack, 0,
                                EntryOf(outputAxes, i));
    }
    return results;
  };
  return node.SetOutputs(hasBatch ? AddScan(node.GetScope(), node.GetName(), {}, inputs, scan)
                                  : scan(node.GetScope(), inputs));
}

constexpr Lowering kLowerings[] = {
    {"If", If},
    {"Loop", Loop},
    {"OptionalGetElement", [](Node& node) { return node.Input(); }},
    {"OptionalHasElement",
     [](Node& node) { return node.Scalar(node.OptionalInput(0) != nullptr ? 1 : 0, DataType::Bool); }},
    {"Scan", Scan},
};

}  // namespace

std::optional<std::string> TryToRead(const std::function<void()>& read) {
  try {
    read();
    return {};
  } catch (const Error& error) {
    if (error.Code() != ErrorCode::InvalidNetwork && error.Code() != ErrorCode::InvalidInput) throw;
    return error.what();
  }
}

Values AddIf(const Composer& composer, Value condition, Branch& first, Branch& second, const Values& captured) {
  for (Branch* branch : {&first, &second}) branch->body.AddOutputs(branch->results);
  return AddCaller(composer, IfDescriptor{Finish(first.body), Finish(second.body)}, {condition}, captured);
}

Value LowerIf(Node& node, Values (*join)(Node&, Branch&, Branch&, const Values&)) {
  Scope& scope = node.GetScope();
  const Message thenGraph = node.GetGraph("then_branch");
  const Message elseGraph = node.GetGraph("else_branch");
  const auto read = [&](bool isThen, Body& body) {
    return Scope(scope, body).ReadGraph(isThen ? thenGraph : elseGraph, {});
  };
  if (const std::optional<double> known = KnownScalar(node.Input()))
    return node.SetOutputs(read(*known != 0, scope.GetBody()));

  Values captured;
  Branch first{Body(scope.GetBody(), captured)};
  Branch second{Body(scope.GetBody(), captured)};
  bool isThenRead = false;
  const std::optional<std::string> fault = TryToRead([&] {
    first.results = read(true, first.body);
    isThenRead = true;
    second.results = read(false, second.body);
  });
  if (!fault) return node.SetOutputs(join(node, first, second, captured));

  // Exporters guard each branch with the test that makes it valid, so this is a fault only if it is ever taken.
  first.body.network = Network();
  node.AddLayer(AssertDescriptor{"the inputs lead to a branch that can't run: " + *fault},
                {isThenRead ? node.Input() : node.Unary(UnaryOperation::Not, node.Input())});
  return node.SetOutputs(read(isThenRead, scope.GetBody()));
}

BodyReader ReaderOfLoop(Node& node) {
  return [&node](Scope& scope, Values inputs) {
    const Message graph = node.GetGraph("body");
    const std::vector<Message> declared = Scope::InputsOf(graph);
    // Some exporters want the round and the condition as lists of one.
    for (size_t i = 0; i < 2 && i < declared.size(); ++i) {
      const Message type = declared[i].GetMessage(value_field::Type).GetMessage(type_field::Tensor);
      if (type.GetMessage(type_field::Shape).Has(type_field::Dims))
        inputs[i] = Composer(scope.GetBody().network, node.GetName()).Unsqueeze(inputs[i], 0);
    }
    return scope.ReadGraph(graph, inputs);
  };
}

Values CarriedInputsOf(const Node& node) { return InputsFrom(node, 2, node.inputs.size()); }

std::span<const Lowering> ControlFlowLowerings() { return kLowerings; }

}  // namespace weft::onnx
