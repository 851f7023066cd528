#include "backends/gpu/resources.h"

namespace weft::gpu {

const std::shared_ptr<Buffer>& GrowingBuffer::Fit(Queue& queue, int64_t bytes) {
  if (buffer_ && buffer_->Size() >= bytes) return buffer_;
  // What has grown once will grow again.
  const int64_t spare = buffer_ ? bytes / 4 : 0;
  buffer_.reset();
  return buffer_ = queue.Allocate(bytes + spare);
}

std::shared_ptr<Buffer> Resources::Upload(const Tensor& constant) {
  const std::span<const std::byte> bytes = constant.Bytes();
  for (const auto& [earlier, buffer] : uploaded_) {
    if (earlier.Data() == bytes.data() && earlier.info.ByteCount() == bytes.size()) return buffer;
  }
  std::shared_ptr<Buffer> buffer = queue_->Allocate(std::ssize(bytes));
  queue_->Write(*buffer, 0, bytes);
  uploaded_.emplace_back(constant, buffer);
  return buffer;
}

std::pair<GrowingBuffer*, bool> Resources::MirrorOf(const Tensor& tensor) {
  const auto [entry, isFirst] = mirrors_.try_emplace(&tensor);
  return {&entry->second, isFirst};
}

}  // namespace weft::gpu
