#include "runtime/state.h"

#include <algorithm>

#include "base/numbers.h"
#include "runtime/executor.h"

namespace weft {
namespace {

const Port* FindPort(const std::vector<Port>& ports, const std::string& key) {
  const auto port = std::ranges::find(ports, key, &Port::key);
  return port != ports.end() ? &*port : nullptr;
}

/// Empty unless the input has one of the usual names of a cache.
std::string PresentNameOf(const std::string& input) {
  for (const std::string_view past : {"past_key_values", "past"}) {
    if (input.starts_with(past)) return "present" + input.substr(past.size());
  }
  return {};
}

/// Exporters call a cache "past", and its length is then its last open axis but for the batch.
bool GrowsAlong(const Plan& plan, const Port& input, size_t axis) {
  const Shape& shape = input.info.shape;
  const bool isLastOpen = Volume(shape, axis + 1) != kOpen;
  return (input.key.starts_with("past") && axis > 0 && isLastOpen) ||
         std::ranges::any_of(plan.steps,
                             [&](const Step& step) { return step.cacheAxis == axis && step.past == input.storage; });
}

/// The size of the dimension with this name among the inputs that the run was given, or else 1.
int64_t SizeNamed(const Plan& plan, std::span<const Feed> feeds, const std::string& name) {
  for (size_t i = 0; i < feeds.size() && !name.empty(); ++i) {
    const std::vector<std::string>& names = plan.inputs[i].info.dimensionNames;
    const auto axis = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    const Shape& shape = feeds[i].GetShape();
    if (!feeds[i].isMissing && axis < std::min(names.size(), shape.size())) return shape[axis];
  }
  return 1;
}

std::unique_ptr<KeptTensor> MakeInitial(const Plan& plan, const Port& input, std::span<const Feed> feeds) {
  TensorInfo info = input.info;
  if (!info.hasRank)
    Fail(ErrorCode::InvalidInput, "the state '", input.key, "' has an open rank, so give its first value");
  info.dimensionNames.resize(info.shape.size());
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    if (info.shape[axis] != kOpen) continue;
    info.shape[axis] = GrowsAlong(plan, input, axis) ? 0 : SizeNamed(plan, feeds, info.dimensionNames[axis]);
  }
  CheckLimits(info);
  std::unique_ptr<KeptTensor> initial = KeptTensor::Allocate(info, *plan.backend);
  const Ints& zeroPoints = info.quantization.zeroPoints;
  Write(initial->Get(), Ints(info.ElementCount(), zeroPoints.size() == 1 ? zeroPoints[0] : 0));
  return initial;
}

/// What the link's value will be after the run.
const Tensor& ResultOf(const State::Link& link) {
  return *(link.ignoresEmpty && link.output->tensor->info.ElementCount() == 0 ? link.input : link.output)->tensor;
}

}  // namespace

State::State(const Plan& plan, const StateOptions& options) : plan_(&plan) {
  for (const auto& [inputKey, outputKey] : options.pairs) {
    const Port* input = FindPort(plan.inputs, inputKey);
    const Port* output = FindPort(plan.outputs, outputKey);
    if (input == nullptr) Fail(ErrorCode::InvalidArgument, "the state names '", inputKey, "', which is no input");
    if (output == nullptr) Fail(ErrorCode::InvalidArgument, "the state names '", outputKey, "', which is no output");
    if (!MayBeEqual(input->info, output->info)) {
      Fail(ErrorCode::InvalidArgument, "the output '", outputKey, "', ", output->info, ", can't be the next '",
           inputKey, "', ", input->info);
    }
    links_.push_back({input, output});
  }
  for (const Port& input : plan.inputs) {
    // A TFLite model's own variables are state whatever the options say, since its results would be wrong otherwise.
    const bool isAutomatic = options.isAutomatic || input.key.starts_with("past.variable.");
    if (!isAutomatic || options.pairs.contains(input.key)) continue;
    const Port* output = FindPort(plan.outputs, PresentNameOf(input.key));
    if (output != nullptr && MayBeEqual(input.info, output->info)) links_.push_back({&input, output});
  }
  // An If's arguments last until the run ends, so that even one that was given as data is still there to be kept.
  for (Link& link : links_) {
    link.ignoresEmpty = link.output->storage->kind == Storage::Kind::Late &&
                        link.input->storage->lastStep == SIZE_MAX &&
                        link.output->key.find(".encoder.") != std::string::npos;
  }
}

bool State::IsOutput(const Port& port) const { return std::ranges::count(links_, &port, &Link::output) > 0; }

void State::Supply(std::span<Feed> feeds) {
  for (Link& link : links_) {
    Feed& feed = feeds[static_cast<size_t>(link.input - plan_->inputs.data())];
    link.next.reset();
    link.initial.reset();
    if (!feed.isMissing) continue;
    if (!link.value) link.initial = MakeInitial(*plan_, *link.input, feeds);
    feed.tensor = &(link.value ? link.value : link.initial)->Get();
  }
  for (size_t i = 0; i < feeds.size(); ++i) {
    if (feeds[i].isMissing && feeds[i].tensor == nullptr)
      Fail(ErrorCode::InvalidInput, "the input '", plan_->inputs[i].key, "' is missing");
  }
}

// A value that nothing else uses is overwritten. It so stays where the steps are bound to it, and a streaming model
// allocates nothing. The shares come first, since one of them may be of that value.
void State::Advance() {
  for (Link& link : links_) {
    if (KeptTensor::CanShare(ResultOf(link))) link.next = std::make_unique<KeptTensor>(ResultOf(link));
  }
  for (Link& link : links_) {
    const Tensor& result = ResultOf(link);
    const bool canOverwrite = link.value && link.value->IsAlone() && link.value->Get().Room().empty() &&
                              link.value->Get().info.shape == result.info.shape &&
                              link.value->Get().GetDevice() == result.GetDevice();
    if (!link.next && !canOverwrite) link.next = KeptTensor::CopyOf(result, *plan_->backend);
  }
  for (Link& link : links_) {
    if (link.next) {
      link.value = std::move(link.next);
    } else {
      link.value->Overwrite(ResultOf(link));
    }
    link.initial.reset();
  }
}

void State::TakeOver(State& other) {
  for (Link& link : links_) {
    for (Link& theirs : other.links_) {
      if (theirs.input->bindingId == link.input->bindingId) link.value = std::move(theirs.value);
    }
  }
}

void State::Reset() {
  for (Link& link : links_) link = {link.input, link.output, link.ignoresEmpty};
}

}  // namespace weft
