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

}  // namespace weft::cpu
