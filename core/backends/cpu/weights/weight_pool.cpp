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

void WeightPool::PackPending() {
  // Each original is freed after its last reader, and its hole takes the next one's copy.
  std::unordered_map<const std::byte*, std::vector<PendingPack*>> readers;
  for (PendingPack& pack : pending_) readers[pack.weights.Data()].push_back(&pack);
  for (const PendingPack& first : pending_) {
    for (PendingPack* pack : readers[first.weights.Data()]) {
      *pack->packed = Pack(pack->weights, pack->matrix, {0}, pack->form);
      pack->weights.Place(nullptr);
      Share(*pack->packed);
    }
  }
  pending_.clear();
}

}  // namespace weft::cpu
