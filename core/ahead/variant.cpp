#include "ahead/variant.h"

#include <algorithm>

#include "ahead/lowering.h"
#include "ahead/obstacles.h"
#include "backends/reference/reference_backend.h"
#include "runtime/executor.h"

namespace weft::ahead {
namespace {

/// About 2 ms.
constexpr int64_t kWorkPerPart = 1 << 26;

std::string PortsToJson(const std::vector<Port>& ports) {
  std::vector<std::string> items;
  for (const Port& port : ports) {
    TensorInfo info = port.info;
    info.shape = port.tensor->info.shape;
    info.hasRank = true;
    items.push_back(json::PortOf(*port.layer, info));
  }
  return json::Array(items);
}

json::Members DescribePorts(const Executor& executor) {
  std::vector<std::string> state;
  for (const State::Link& link : executor.GetState().Links()) {
    if (link.input->tensor->info.shape != link.output->tensor->info.shape)
      Fail(ErrorCode::InvalidArgument, "the output '", link.output->key, "' can't be the next '", link.input->key, "'");
    state.push_back(json::Strings({link.input->key, link.output->key}));
  }
  return {{"inputs", PortsToJson(executor.Inputs())},
          {"outputs", PortsToJson(executor.Outputs())},
          {"state", json::Array(state)}};
}

/// Without a range, it refuses zeros. With one, the value goes between the two parts of the message.
std::string GuardToJson(const Layer& layer, const TensorInfo& values, const std::string& message,
                        const Ints& range = {}, const std::string& rest = {}) {
  json::Members members = {{"type", json::String(NameOf(values.type))},
                           {"count", json::Integer(Volume(values.shape))},
                           {"message", json::Strings({Text(Describe(layer), ": ", message), rest})}};
  if (!range.empty()) members.emplace_back("range", Text(range));
  return json::Object(members);
}

std::string GuardToJson(const Layer& layer, const cpu::Guard& guard) {
  const TensorInfo& values = guard.values->info;
  switch (guard.kind) {
    case cpu::Guard::Kind::Indices:
    case cpu::Guard::Kind::Positions:
      return GuardToJson(layer, values, "the index ",
                         {guard.kind == cpu::Guard::Kind::Indices ? -guard.size : 0, guard.size - 1},
                         Text(" is out of range for an axis of size ", guard.size));
    case cpu::Guard::Kind::Lengths:
      return GuardToJson(layer, values, "the length ", {0, guard.size},
                         Text(" is out of range for ", guard.size, " steps"));
    case cpu::Guard::Kind::Divisors:
      return GuardToJson(layer, values, "an integer is divided by zero");
    case cpu::Guard::Kind::None:
      break;
  }
  Fail(ErrorCode::Internal, Describe(layer), " has a guard of an unknown kind");
}

}  // namespace

Variant::Variant(const Network& network, const codegen::Target& target, const StateOptions& state, Shared& shared)
    : shared_(&shared), constants_(image_, shared.pieces) {
  ImageRecorder recorder(image_, startKernels_);
  const DeviceSpec backends{{WithoutCpuRef(CreateCpuBackend(target, module_)), ReferenceBackend()}};
  Executor executor(Optimize(network, backends.GetSupportedBackends(), backends), state);
  RefuseObstacles(executor.GetPlan());
  recorder.Watch(executor.GetPlan());
  std::vector<Feed> feeds;
  for (const Port& input : executor.Inputs()) feeds.push_back({input.info.shape});
  executor.Start(feeds);

  shared.ports = DescribePorts(executor);
  for (const auto* side : {&executor.Inputs(), &executor.Outputs()}) {
    for (const Port& port : *side) ports_.push_back(recorder.Locate(*port.tensor));
  }
  AddSteps(executor.GetPlan(), recorder);
  recorder.Ship(constants_);
  transforms_ = std::move(recorder.transforms);
}

void Variant::AddSteps(const Plan& plan, ImageRecorder& recorder) {
  int64_t work = 0;
  for (const Step& step : plan.steps) {
    if (!step.workload) continue;
    const Layer& layer = step.LastLayer();
    if (const auto* assertion = layer.GetDescriptor().If<AssertDescriptor>()) {
      const Tensor& condition = step.operations.back().Input();
      AddGuard(GuardToJson(layer, condition.info, assertion->message), recorder.Locate(condition));
      continue;
    }
    const auto bound = recorder.bound.find(step.workload.get());
    if (bound == recorder.bound.end())
      Fail(ErrorCode::Unsupported, Describe(layer), " can't be compiled ahead. Run the model with load instead");
    const cpu::Guard& guard = bound->second.guard;
    if (guard.kind != cpu::Guard::Kind::None) AddGuard(GuardToJson(layer, guard), recorder.Locate(*guard.values));
    const cpu::Schedule& schedule = *bound->second.schedule;
    calls_.Add(schedule, [&] {
      if (work >= kWorkPerPart) {
        work = 0;
        parts_.emplace_back();
      }
      parts_.back().end = calls_.CountBytes();
      work += step.charge / std::ssize(schedule.Calls());
    });
  }
}

void Variant::AddGuard(const std::string& description, Address values) {
  std::vector<std::string>& guards = shared_->guards;
  const auto index = std::ranges::find(guards, description) - guards.begin();
  if (index == std::ssize(guards)) guards.push_back(description);
  parts_.push_back({calls_.CountBytes(), static_cast<int32_t>(index), values});
}

std::vector<int32_t> Variant::AddStart() {
  ImageRecorder recorder(image_, startKernels_);
  cpu::Schedule schedule(startKernels_, nullptr);
  const auto add = [&](Address scratch, codegen::Body list) {
    schedule.Restart(recorder.ScratchAt(scratch));
    list();
    startKernels_.CompilePending();
    calls_.Add(schedule, [] {});
  };
  std::vector<int32_t> ends;
  for (size_t batch = 0; batch < shared_->pieces.BatchSizes().size(); ++batch) {
    add(Address::None, [&] { constants_.ScheduleBatch(schedule, batch); });
    ends.push_back(calls_.CountBytes());
  }
  add(Address::None, [&] { constants_.ScheduleBatch(schedule, std::nullopt); });
  for (const ImageRecorder::Transform& each : transforms_) {
    add(each.scratch, [&] {
      if (ScheduleTransform(schedule, each.filter, each.panels, each.method) != each.scratch)
        Fail(ErrorCode::Internal, "transformed weights are not where their readers look for them");
    });
  }
  if (recorder.HasConstants()) Fail(ErrorCode::Internal, "the calls that make the constants need constants");
  ends.push_back(calls_.CountBytes());
  return ends;
}

Code Variant::Finish() {
  const Address staging = constants_.ReserveStaging();
  const std::vector<int32_t> batchEnds = AddStart();
  const Address list = image_.Reserve(calls_.CountBytes());
  std::vector<int64_t> batchSizes = shared_->pieces.BatchSizes();
  batchSizes.push_back(0);

  // Each row starts with the arguments of "run".
  std::vector<int32_t> directory = {AsNumber(staging), cpu::Narrow(std::ssize(parts_)),
                                    cpu::Narrow(std::ssize(batchEnds))};
  int32_t done = 0;
  const auto addRow = [&](int32_t end, int32_t third, int32_t fourth) {
    const int32_t first = std::exchange(done, end);
    directory.insert(directory.end(), {AsNumber(list) + first, AsNumber(list) + end, third, fourth});
  };
  for (const Part& part : parts_) addRow(part.end, part.guard, AsNumber(part.guarded));
  for (size_t i = 0; i < batchEnds.size(); ++i) addRow(batchEnds[i], cpu::Narrow(batchSizes[i]), 0);
  for (const Address port : ports_) directory.push_back(AsNumber(port));
  const Address directoryAddress = image_.Reserve(std::ssize(directory) * codegen::kFloatBytes);
  image_.Write(directoryAddress, AsCode(std::span(directory)));
  image_.Write(Address::None, AsCode(std::span(&directoryAddress, 1)));

  const Address compressed = image_.Add(calls_.Compress());
  const auto addFunction = [&](const char* name, codegen::Callback<void(codegen::Function&)> emit) {
    codegen::ConstantPool unused;
    codegen::Function f({}, unused);
    emit(f);
    module_->Export(name, f.Finish());
  };
  addFunction("warm", [&](codegen::Function& f) { module_->EmitWarming(f); });
  addFunction("listCalls", [&](codegen::Function& f) { calls_.EmitExpanding(f, compressed, list); });
  addFunction("run", [](codegen::Function& f) { CallList::EmitRunning(f); });
  image_.CheckSize();
  return module_->Assemble(image_);
}

}  // namespace weft::ahead
