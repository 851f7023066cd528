// The operators on resource variables, and those that call graphs which may use them.
#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/parts.h"
#include "formats/tflite/rare/rare_operators.h"
#include "layers/control_flow.h"

namespace weft::tflite {
namespace {

using common::Values;
using Scope = ResourceVariables::Scope;

ResourceVariables& VariablesOf(const Node& node) { return Parts::Of(node).variables; }

Value Handle(const Node& node) {
  const auto& options = RareOptionsOf<rare::HandleOptions>(node);
  std::string name = node.file->ReadText(options.container());
  name += (name.empty() ? "" : "/") + node.file->ReadText(options.name());
  // Each variable gets a few layers with its name.
  node.file->expansion.ChargeBytes(name.size(), 16);
  return node.Scalar(static_cast<double>(VariablesOf(node).NumberOf(name)), DataType::Int32);
}

/// A layer of its own carries the name of the tensor that is read.
Value ReadVariable(const Node& node) {
  const int64_t number = node.InputInts(0, 1)[0];
  Value value = VariablesOf(node).Find(number);
  Require(value != nullptr, "the variable '", VariablesOf(node).NameOf(number), "' is read before it has a value");
  return value->known.HasMemory() ? node.Constant(value->known)
                                  : node.Add(CastDescriptor{common::TypeOf(value)}, value);
}

Values AssignVariable(const Node& node) {
  VariablesOf(node).Assign(node.InputInts(0, 1)[0], node.Input(1));
  return {};
}

Values CallOnce(const Node& node) {
  if (!VariablesOf(node).IsInitializer(RareOptionsOf<rare::CallOnceOptions>(node).graph()))
    Fail(ErrorCode::Unsupported, "it is supported only in the main graph");
  return {};
}

/// Gives an operator's graphs the variables that they use as further arguments, and takes them back as further results.
class Call : public Graphs {
 public:
  /// The node's inputs from `first` on are the graphs' arguments.
  Call(const Node& node, size_t first) : node_(&node), first_(first) {}

  /// Reads a graph to see which variables it uses.
  void Try(int64_t graph, bool isLoop) {
    Values arguments;
    for (size_t i = first_; i < node_->inputs.size(); ++i) {
      Value outer = node_->Input(i);
      const bool isConstant = outer->known.HasMemory() && (!isLoop || IsHandle(i) || IsUnchanged(i));
      arguments.push_back(isConstant ? Builder(scratch_, {}).Constant(outer->known)
                                     : AddStandIn(scratch_, outer->GetTensorInfo()));
    }
    VariablesOf(*node_).Within(used_, [&] { node_->graphs->Inline(graph, &scratch_, arguments); });
  }

  bool Assigns() const { return !used_.assigned.empty(); }
  bool IsHandle(size_t input) const { return node_->inputTensors[input]->type() == kResource; }
  bool IsUnchanged(size_t input) const {
    return node_->graphs->PassesOn(node_->GetOptions<WhileOptions>().body_graph(), input);
  }

  /// A loop has a `condition`, which gives no variables back. Its body gives back all, and a branch those that change.
  Values Lower(const std::function<Values(const Node&)>& lower, std::optional<int64_t> condition = {}) {
    condition_ = condition;
    Node node = *node_;
    node.graphs = this;
    for (const auto& [number, trial] : used_.values) {
      Value value = VariablesOf(node).Find(number);
      if (value == nullptr) value = node.Fill(node.List(common::FixedShape(trial)), 0, common::TypeOf(trial));
      node.inputs.push_back(value);
      numbers_.push_back(number);
      if (condition || used_.assigned.contains(number)) returned_.push_back(number);
    }
    Values results = lower(node);
    const size_t own = results.size() - returned_.size();
    for (size_t i = 0; i < returned_.size(); ++i) {
      if (used_.assigned.contains(returned_[i])) VariablesOf(node).Assign(returned_[i], results[own + i]);
    }
    results.resize(own);
    return results;
  }

  Values Inline(int64_t graph, Network* network, const Values& arguments) const override {
    Values results = arguments;
    results.resize(arguments.size() - numbers_.size());
    Scope scope;
    for (size_t i = 0; i < numbers_.size(); ++i) scope.values[numbers_[i]] = arguments[results.size() + i];
    node_->file->expansion.Charge(numbers_.size());
    VariablesOf(*node_).Within(scope, [&] { results = node_->graphs->Inline(graph, network, results); });
    if (graph == condition_) return results;
    for (const int64_t number : returned_) results.push_back(scope.values[number]);
    return results;
  }

  bool PassesOn(int64_t graph, size_t position) const override {
    const size_t own = node_->inputs.size();
    return position < own ? node_->graphs->PassesOn(graph, position)
                          : !used_.assigned.contains(numbers_[position - own]);
  }

 private:
  const Node* node_;
  size_t first_;
  Network scratch_;
  Scope used_{&scratch_};
  Ints numbers_;
  Ints returned_;
  std::optional<int64_t> condition_;
};

Values Branch(const Node& node, const Ints& graphs, const std::function<Values(const Node&)>& lower) {
  if (!VariablesOf(node).AreUsed()) return lower(node);
  node.Input();
  Call call(node, 1);
  for (const int64_t graph : graphs) call.Try(graph, false);
  return call.Lower(lower);
}

Values If(const Node& node) {
  const auto& options = node.GetOptions<IfOptions>();
  return Branch(node, {options.then_graph(), options.else_graph()}, FindLowering("IF")->lowerMany);
}

Values While(const Node& node) {
  const auto lower = FindLowering("WHILE")->lowerMany;
  if (!VariablesOf(node).AreUsed()) return lower(node);
  const auto& options = node.GetOptions<WhileOptions>();
  Call call(node, 0);
  call.Try(options.condition_graph(), true);
  if (call.Assigns()) Fail(ErrorCode::Unsupported, "its condition can't assign a variable");
  call.Try(options.body_graph(), true);
  Values results = call.Lower(lower, options.condition_graph());
  for (size_t i = 0; i < results.size(); ++i) {
    if (call.IsHandle(i) && call.IsUnchanged(i)) results[i] = node.Input(i);
  }
  return results;
}

/// Makes the cases a chain of Ifs. Their arguments start with the index. Graph 2 * i is case i, and the next one is all
/// those after it.
class Cases : public Graphs {
 public:
  Cases(const Node& node, Ints graphs) : node_(&node), graphs_(std::move(graphs)) {}

  /// An index that is out of range takes the last case.
  Values From(int64_t first, const Composer& c, Network* network, const Values& arguments) const {
    if (first + 1 == std::ssize(graphs_)) return Inline(2 * first, network, arguments);
    Node choice(c, node_->Entry());
    choice.graphs = this;
    choice.inputs = arguments;
    choice.inputs.insert(choice.inputs.begin(), c.Compare(ComparisonOperation::Equal, arguments[0], first));
    return LowerIf(choice, 2 * first, (2 * first) + 1);
  }

  Values Inline(int64_t graph, Network* network, const Values& arguments) const override {
    if (graph % 2 == 1) return From((graph / 2) + 1, Composer(*network, {}), network, arguments);
    return node_->graphs->Inline(graphs_[static_cast<size_t>(graph / 2)], network,
                                 {arguments.begin() + 1, arguments.end()});
  }

  bool PassesOn(int64_t /*graph*/, size_t /*position*/) const override { return false; }

 private:
  const Node* node_;
  Ints graphs_;
};

Values Case(const Node& node) {
  const auto* list = RareOptionsOf<rare::CaseOptions>(node).graphs();
  Require(CountOf(list) > 0 && node.Input() != nullptr, "it has no cases");
  CheckSubgraphDepth(static_cast<int>(std::min<uint32_t>(CountOf(list), INT32_MAX)));
  const Ints graphs = ToInts(list);
  return Branch(node, graphs, [&](const Node& whole) {
    return Cases(whole, graphs).From(0, whole, nullptr, whole.RequiredInputs());
  });
}

constexpr Lowering kLowerings[] = {
    {"ASSIGN_VARIABLE", nullptr, AssignVariable, Lowering::Raw},
    {"CALL_ONCE", nullptr, CallOnce, Lowering::Raw},
    {"IF", nullptr, If, Lowering::Raw},
    {"READ_VARIABLE", ReadVariable, nullptr, Lowering::Raw},
    {"STABLEHLO_CASE", nullptr, Case, Lowering::Raw},
    {"VAR_HANDLE", Handle, nullptr, Lowering::Raw},
    {"WHILE", nullptr, While, Lowering::Raw},
};

}  // namespace

std::span<const Lowering> VariableLowerings() { return kLowerings; }

}  // namespace weft::tflite
