#include "gpu/trial.h"

#include <emscripten/emscripten.h>

#include <cmath>

#include "gpu/agreement.h"
#include "gpu/transfers.h"

namespace weft::js {
namespace {

/// So that one slow run on either side decides nothing.
constexpr int kWinsNeeded = 2;
/// The GPU takes more memory and can be lost, so it must be clearly faster.
constexpr double kClearGain = 0.9;
/// In multiply-adds.
constexpr int64_t kWorkPerCall = 4'000'000;

std::string FormatMs(double ms) {
  const int64_t hundredths = std::llround(ms * 100);
  return Text(hundredths / 100, ".", hundredths / 10 % 10, hundredths % 10, " ms");
}

}  // namespace

Trial::~Trial() {
  if (network_) TheRuntime().UnloadNetwork(*network_);
}

void Trial::Offer(std::span<const Feed> feeds, double cpuMs) {
  if (round_ != Round::Idle || verdict_) return;
  inputs_.clear();
  expected_.clear();
  areRead_.clear();
  try {
    for (const Feed& feed : feeds) inputs_.push_back(KeptTensor::Of(*feed.tensor, *gpu_.backend));
    for (const Port& output : model_->executor->Outputs()) {
      expected_.push_back(KeptTensor::CopyOf(*output.tensor, *gpu_.backend));
      areRead_.push_back(output.isRead);
    }
  } catch (const std::exception& error) {
    verdict_ = {false, Text("the GPU can't be tried: ", error.what())};
    return;
  }
  cpuMs_ = cpuMs;
  round_ = Round::Offered;
}

Progress Trial::Advance() {
  if (verdict_) return Progress::Done;
  try {
    return Step();
  } catch (const std::exception& error) {
    verdict_ = {false, Text("the GPU failed its trial: ", error.what())};
    return Progress::Done;
  }
}

Progress Trial::Step() {
  if (round_ == Round::Idle) return Progress::Done;
  if (!network_) {
    if (!loading_) {
      isCoarse_ = IsCoarse(model_->recipe->network.Clone());
      loading_ = StartLoading(*model_, &gpu_);
    }
    network_ = loading_->Step();
    return Progress::Paused;
  }
  if (round_ == Round::Offered) StartRound(Round::Checking);
  int64_t budget = kWorkPerCall;
  if (const Progress progress = OnGpu().Advance(budget); progress != Progress::Done) return progress;

  if (round_ == Round::Checking) {
    Check();
    // The CPU's first run compiles too, so that sample is only checked.
    if (std::exchange(isWarm_, true) && !verdict_) {
      StartRound(Round::Timing);
      return Step();
    }
  } else {
    Count(emscripten_get_now() - startMs_);
  }
  OnGpu().Finish(/*advancesState=*/false);
  inputs_.clear();
  expected_.clear();
  round_ = Round::Idle;
  return Progress::Done;
}

void Trial::StartRound(Round round) {
  Executor& executor = OnGpu();
  std::vector<Feed> feeds;
  for (std::unique_ptr<KeptTensor>& input : inputs_) {
    // Its upload is no part of a run's time.
    if (staysOnGpu_[feeds.size()] && input->Get().GetDevice() == nullptr) input = Upload(input->Get());
    feeds.push_back({.tensor = &input->Get()});
  }
  for (size_t i = 0; i < areRead_.size(); ++i)
    executor.WillRead(executor.Outputs()[i], round == Round::Checking || areRead_[i]);
  round_ = round;
  startMs_ = emscripten_get_now();
  executor.Start(feeds, /*bindsLater=*/true);
}

void Trial::Check() {
  Executor& executor = OnGpu();
  for (size_t i = 0; i < expected_.size() && !verdict_; ++i) {
    const Port& output = executor.Outputs()[i];
    const std::string fault = FindDisagreement(executor.Read(output), expected_[i]->Get(), isCoarse_);
    if (!fault.empty()) verdict_ = {false, Text("the GPU disagrees with the CPU: its '", output.key, "' ", fault)};
  }
  for (const State::Link& link : executor.GetState().Links())
    staysOnGpu_[static_cast<size_t>(link.input - executor.Inputs().data())] =
        link.output->tensor->GetDevice() != nullptr;
}

void Trial::Count(double gpuMs) {
  const bool isForGpu = gpuMs < cpuMs_ * kClearGain;
  if (++(isForGpu ? gpuWins_ : cpuWins_) < kWinsNeeded) return;
  verdict_ = {isForGpu, Text(isForGpu ? "the GPU is faster" : "the GPU is not clearly faster", ": it took ",
                             FormatMs(gpuMs), ", and the CPU ", FormatMs(cpuMs_))};
}

}  // namespace weft::js
