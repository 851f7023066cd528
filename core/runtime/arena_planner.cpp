#include "runtime/arena_planner.h"

#include <algorithm>

#include "base/memory.h"

namespace weft {
namespace {

/// What has grown, such as a decoder's mask, gets up to this much more, so that the next tokens move nothing.
constexpr int64_t kMostSpareBytes = 1 << 16;

class Arena {
 public:
  /// Takes the lowest gap that fits, which keeps the working set small and so in the cache. Blocks must be placed in
  /// the order of their first steps.
  int64_t Place(int64_t size, size_t firstStep, size_t lastStep) {
    if (size == 0) return 0;
    std::erase_if(live_, [&](const Block& block) { return block.lastStep < firstStep; });
    int64_t start = 0;
    auto next = live_.begin();
    for (; next != live_.end() && next->start - start < size; ++next) start = next->end;
    live_.insert(next, {start, start + size, lastStep});
    totalBytes = std::max(totalBytes, start + size);
    return start;
  }

  int64_t totalBytes = 0;

 private:
  struct Block {
    int64_t start;
    int64_t end;
    size_t lastStep;
  };

  /// Sorted by start.
  std::vector<Block> live_;
};

/// Shares whole buffers out among a device's tensors, which must come in the order of their first steps.
class Turns {
 public:
  /// Takes the smallest free buffer that fits, or else enlarges the largest.
  int64_t Place(int64_t size, size_t firstStep, size_t lastStep) {
    const auto misfit = [&](const Slot& slot) { return slot.size >= size ? slot.size : INT64_MAX - slot.size; };
    Slot* best = nullptr;
    for (Slot& slot : slots_) {
      if (slot.lastStep < firstStep && (best == nullptr || misfit(slot) < misfit(*best))) best = &slot;
    }
    if (best == nullptr) best = &slots_.emplace_back();
    *best = {std::max(best->size, size), lastStep};
    return best - slots_.data();
  }

  /// Keeps the buffers that are large enough already.
  void Provide(std::vector<std::shared_ptr<Buffer>>& buffers, Device* device) const {
    buffers.resize(slots_.size());
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (buffers[i] && buffers[i]->Size() >= slots_[i].size) continue;
      buffers[i].reset();
      buffers[i] = device->Allocate(slots_[i].size);
    }
  }

 private:
  struct Slot {
    int64_t size = 0;
    size_t lastStep = 0;
  };

  std::vector<Slot> slots_;
};

int64_t Reserve(Storage& storage) {
  if (FitsItsPlace(storage)) return storage.reservedBytes;
  const int64_t needed = storage.neededBytes;
  const bool creeps = needed > storage.reservedBytes && needed <= 2 * storage.reservedBytes;
  return storage.reservedBytes = RoundUp(needed + (creeps ? std::min(needed / 2, kMostSpareBytes) : 0), kAlignment);
}

}  // namespace

bool FitsItsPlace(const Storage& storage) {
  const int64_t spare = storage.reservedBytes - storage.neededBytes;
  return spare >= 0 && spare < std::min(storage.neededBytes, kMostSpareBytes) + int64_t{kAlignment};
}

void PlanPlaces(Stage& stage, std::span<Step> steps) {
  Arena arena;
  Turns turns;
  Device* device = nullptr;
  int64_t carriedBytes = 0;
  for (size_t index = stage.firstStep; const Step& step : steps) {
    // Every input is live from the start, since all are filled before the first step.
    const size_t firstUse = step.LastLayer().GetType() == LayerType::Input ? 0 : index;
    for (Storage* output : step.outputs) {
      if (!output->IsPlanned()) continue;
      const int64_t bytes = Reserve(*output);
      if (output->device != nullptr) {
        device = output->device;
        output->offset = turns.Place(bytes, index, output->lastStep);
      } else if (output->kind == Storage::Kind::Carried) {
        output->offset = std::exchange(carriedBytes, carriedBytes + bytes);
      } else {
        output->offset = arena.Place(bytes, firstUse, output->lastStep);
      }
    }
    if (step.workload) step.scratch->offset = arena.Place(Reserve(*step.scratch), index, index);
    ++index;
  }
  stage.arenaBytes = arena.totalBytes;
  stage.carriedBytes = carriedBytes;
  turns.Provide(stage.deviceBuffers, device);
}

}  // namespace weft
