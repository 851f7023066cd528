#include "formats/tflite/rare/variables.h"

#include "formats/tflite/operators.h"
#include "formats/tflite/rare/options.h"

namespace weft::tflite {
namespace {

/// State keeps the inputs whose names start so, even if it is not asked to.
constexpr std::string_view kPast = "past.variable.";
constexpr std::string_view kPresent = "present.variable.";

/// It copies no long name, since any number of codes may share one.
bool IsNamed(const OperatorCode& code, std::string_view name) {
  return CountOf(code.custom_name()) <= name.size() && NameOf(code) == name;
}

/// Whether a tensor is known to hold one number throughout.
bool IsAll(Value value, double number) {
  return value->known.HasMemory() &&
         std::ranges::all_of(Read<double>(value->known), [&](double each) { return each == number; });
}

}  // namespace

Value AddStandIn(Network& network, const TensorInfo& info) {
  return &network.AddInputLayer(static_cast<BindingId>(network.GetNumLayers()), info)->GetOutputSlot();
}

void ResourceVariables::Begin(File& file, const ParseOptions& options, GraphReader& reader, int64_t graph,
                              Network& network) {
  const Tables<OperatorCode>* codes = file.Root().operator_codes();
  for (uint32_t i = 0; i < CountOf(codes); ++i)
    areUsed_ = areUsed_ || IsNamed(*codes->Get(i), "VAR_HANDLE") || IsNamed(*codes->Get(i), "CALL_ONCE");
  if (!areUsed_) return;
  RunInitializers(file, reader, network);

  // A variable that no run assigns stays a constant, as weights must. Only reading the whole graph tells which do.
  Network scratch;
  Scope trial{&scratch};
  GraphReader trialReader(file, options, graph, scratch);
  for (const int64_t index : reader.Inputs())
    trialReader.Define(index, *AddStandIn(scratch, reader.ValueAt(index)->GetTensorInfo()));
  Within(trial, [&] { trialReader.AddOperators(); });

  // The binding ids below this may be those of ordinary ports and of variable tensors.
  firstId_ = std::ssize(reader.Inputs()) + std::ssize(reader.Outputs()) + CountOf(reader.GetGraph().tensors());
  for (const int64_t number : trial.assigned) Keep(file, network, number, trial.values[number]->GetTensorInfo());
}

void ResourceVariables::RunInitializers(File& file, GraphReader& reader, Network& network) {
  const Tables<Operator>* operators = reader.GetGraph().operators();
  for (uint32_t i = 0; i < CountOf(operators); ++i) {
    const Operator& entry = *operators->Get(i);
    if (!IsNamed(At(file.Root().operator_codes(), entry.code_index(), "operator code"), "CALL_ONCE")) continue;
    Node node(Composer(network, {}), entry);
    node.file = &file;
    const int64_t graph = RareOptionsOf<rare::CallOnceOptions>(node).graph();
    if (!initializers_.contains(graph)) reader.Inline(graph, nullptr, {});
    initializers_.insert(graph);
  }
  // These would run again each time.
  for (const Layer* layer : network.GetLayers()) {
    if (layer->GetType() == LayerType::Random || layer->GetType() == LayerType::Custom)
      Fail(ErrorCode::Unsupported, "the graph of a CALL_ONCE can't have random or custom operators");
  }
}

// State starts from zeros, or from the zero point. A variable that starts otherwise has its first value put in their
// place, but not in that of a value that the caller gave.
void ResourceVariables::Keep(File& file, Network& network, int64_t number, const TensorInfo& last) {
  Value first = Find(number);
  const TensorInfo& like = first != nullptr ? first->GetTensorInfo() : last;
  // Without a first value, it can only be read after it is assigned.
  if (first == nullptr && !like.IsFixed()) return;
  const std::string name = Text(kPast, NameOf(number));
  const Composer c(network, name);
  TensorInfo info{.shape = first != nullptr ? common::FixedShape(first) : like.shape, .type = like.type};
  if (last.quantization.zeroPoints.size() == 1) info.quantization = last.quantization;
  const double blank = info.quantization.zeroPoints.empty() ? 0 : static_cast<double>(info.quantization.zeroPoints[0]);
  Value input = &network.AddInputLayer(firstId_ + 1 + number, info, name)->GetOutputSlot();
  kept_.push_back({number, input});
  main_.values[number] = input;
  if (first == nullptr || info.ElementCount() == 0) return;
  // Looking through it takes as long as a copy, and many variables may share one buffer.
  file.expansion.ChargeBytes(first->known.HasMemory() ? info.ByteCount() : 0);
  if (IsAll(first, blank)) return;

  if (hasStarted_ == nullptr)
    hasStarted_ = &network.AddInputLayer(firstId_, {}, Text(kPast, "(started)"))->GetOutputSlot();
  Value isGiven = c.Cast(c.Compare(ComparisonOperation::NotEqual, input, blank), DataType::Float32);
  Value signs = c.Plus(c.Reduce(ReduceOperation::Max, c.Reshape(isGiven, Shape{-1}), {0}, false), hasStarted_);
  main_.values[number] = c.Select(c.Compare(ComparisonOperation::Equal, signs, 0), first, input);
}

void ResourceVariables::End(Network& network) const {
  for (auto [number, input] : kept_) {
    Value last = main_.values.at(number);
    if (!MayBeEqual(input->GetTensorInfo(), last->GetTensorInfo())) {
      Fail(ErrorCode::Unsupported, "the variable '", NameOf(number), "' must keep its type and shape, but goes from ",
           input->GetTensorInfo(), " to ", last->GetTensorInfo());
    }
    network.AddOutputLayer(firstId_ + 1 + number, last, Text(kPresent, NameOf(number)));
  }
  if (hasStarted_ == nullptr) return;
  const std::string name = Text(kPresent, "(started)");
  network.AddOutputLayer(firstId_, Builder(network, name).Scalar(1), name);
}

int64_t ResourceVariables::NumberOf(const std::string& name) {
  const auto [entry, isNew] = numbers_.emplace(name, names_.size());
  if (isNew) names_.push_back(name);
  return entry->second;
}

const std::string& ResourceVariables::NameOf(int64_t number) const {
  Require(number >= 0 && number < std::ssize(names_), "its handle is not a variable's");
  return names_[static_cast<size_t>(number)];
}

Value ResourceVariables::Find(Scope& scope, int64_t number) {
  if (const auto found = scope.values.find(number); found != scope.values.end()) return found->second;
  Value outer = scope.scratch != nullptr ? Find(*scope.outer, number) : nullptr;
  return outer != nullptr ? scope.values[number] = AddStandIn(*scope.scratch, outer->GetTensorInfo()) : nullptr;
}

void ResourceVariables::Assign(int64_t number, Value value) {
  NameOf(number);
  scope_->values[number] = value;
  scope_->assigned.insert(number);
}

// An error ends the reading of the file, so nothing has to be put back then.
void ResourceVariables::Within(Scope& inner, const std::function<void()>& read) {
  inner.outer = std::exchange(scope_, &inner);
  read();
  scope_ = inner.outer;
}

}  // namespace weft::tflite
