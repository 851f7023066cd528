#pragma once

#include <map>

#include "gpu/transfers.h"
#include "gpu/trial.h"

namespace weft::js {

/// Keeps each run's inputs apart from the executor, so that the model can change sides: to the CPU in the middle of a
/// run if the GPU fails, and to the GPU before a run once that has won its trial.
class GpuPilot final : public Pilot {
 public:
  /// Adds one if the model has none.
  static GpuPilot& Of(ModelHandle& model);

  explicit GpuPilot(ModelHandle& model) : model_(&model) {}

  /// Takes a step in loading the model on the GPU, and tells whether there are more.
  bool LoadMore();
  /// For a model that is loaded on the CPU.
  void StartChoosing() { trial_ = std::make_unique<Trial>(*model_); }
  Progress AdvanceTrial();
  /// Of the shape in the input's record.
  std::unique_ptr<KeptTensor> CopyInput(size_t index, const AppBuffer& buffer);

  void Start() override;
  const Tensor& GetInput(size_t index) const override { return inputs_[index].elements; }
  Progress Advance(int64_t& budget) override;

 private:
  struct Input {
    std::shared_ptr<Buffer> buffer;
    Tensor elements;
    /// For a feed that lies where the executor can't read it.
    std::unique_ptr<HostCopy> hostCopy;
    /// What the last GPUBuffer was copied to.
    std::unique_ptr<KeptTensor> spare;
  };

  bool ContinueLoading();
  void PlaceElements(size_t index);
  /// Starts the executor once it can read all the feeds.
  Progress Gather();
  void CheckState() const;
  Progress Run(int64_t& budget);
  void Report(const DebugEvent& event);
  bool CanFallBack() const;
  void FallBack();
  void EndTrial();

  ModelHandle* model_;
  /// Empty while the model is on the CPU.
  Connection gpu_;
  /// Set while the model is being loaded on the CPU, after a failure.
  std::string whyLeaving_;
  std::unique_ptr<Trial> trial_;
  std::vector<Input> inputs_;

  /// False in a run that was started before there was a pilot.
  bool hasRun_ = false;
  bool isGathering_ = false;
  std::vector<Feed> feeds_;
  double gatheringStartMs_ = 0;
  double busyMs_ = 0;
  /// How often this run has reported each tensor, and how many of those reports a repeat of it has still to leave out.
  std::map<std::pair<LayerGuid, size_t>, std::pair<int, int>> reports_;
};

}  // namespace weft::js
