#include "backends/cpu/weights/weight_pool.h"

namespace weft::cpu {

void WeightPool::Share(Tensor& packed) {
  constexpr size_t kLeastBytes = 1 << 14;
  constexpr size_t kSamples = 32;
  if (!packed.HasMemory() || packed.info.ByteCount() < kLeastBytes) return;
  const std::span<const std::byte> bytes = packed.Bytes();
  std::string sample;
  for (size_t i = 0; i < kSamples; ++i)
    sample.append(reinterpret_cast<const char*>(&bytes[bytes.size() / kSamples * i]), sizeof(float));
  const Tensor& first = tensors_.try_emplace(sample, packed).first->second;
  if (first == packed) packed = first;
}

void WeightPool::Defer(PendingPack pack) {
  readers_[pack.weights.Data()].push_back(pending_.size());
  pending_.push_back(std::move(pack));
}

bool WeightPool::PackNext() {
  if (nextPending_ == pending_.size()) return false;
  // Each original is freed after its last reader, and its hole takes the next one's copy.
  for (const size_t reader : readers_[pending_[nextPending_++].weights.Data()]) {
    PendingPack& pack = pending_[reader];
    *pack.packed = Pack(pack.weights, pack.matrix, {0}, pack.form);
    if (pack.inspector != nullptr) pack.inspector->Inspect(*pack.packed);
    pack.weights.Place(nullptr);
    Share(*pack.packed);
  }
  return true;
}

}  // namespace weft::cpu
