#include "backends/gpu/readback.h"

#include <algorithm>

namespace weft::gpu {
namespace {

int64_t PaddedBytesOf(const Tensor& tensor) { return RoundUp(static_cast<int64_t>(tensor.info.ByteCount()), 4); }

}  // namespace

void Readback::Add(const Tensor& from, const Tensor& to) { parts_.push_back({&from, &to}); }

void Readback::Start() {
  const int64_t pieceBytes = queue_->PieceBytes();
  // Mapping a word is also how the end of the work is awaited.
  int64_t bytes = parts_.empty() ? 4 : 0;
  for (const Part& part : parts_) bytes += std::max<int64_t>(PaddedBytesOf(*part.from), 4);
  if (bytes > stagingBytes_) {
    // What has grown once will grow again.
    stagingBytes_ = stagingBytes_ > 0 ? RoundUp(bytes + (bytes / 4), 4) : bytes;
    staging_.clear();
    for (int64_t left = stagingBytes_; left > 0; left -= pieceBytes)
      staging_.push_back(queue_->CreateBuffer(std::min(left, pieceBytes), Usage::Staging));
  }
  for (size_t piece = 0; std::cmp_less(piece, DivideRoundingUp(bytes, pieceBytes)); ++piece)
    mapped_.push_back(staging_[piece]->GetId());

  for (int64_t offset = 0; const Part& part : parts_) {
    queue_->CopyOut(*part.from, mapped_, offset);
    offset += PaddedBytesOf(*part.from);
  }
  queue_->Submit();
  for (const Id piece : mapped_) {
    queue_->GetHost().Map(piece, static_cast<uint32_t>(std::min(bytes, pieceBytes)));
    bytes -= pieceBytes;
  }
}

Progress Readback::Wait() {
  Host& host = queue_->GetHost();
  if (mapped_.empty()) Start();
  const bool isReady = std::ranges::all_of(mapped_, [&](Id piece) { return host.IsReady(piece); });
  queue_->Check();
  if (!isReady) return Progress::Waiting;

  const int64_t pieceBytes = queue_->PieceBytes();
  for (int64_t offset = 0; const Part& part : parts_) {
    // Every tensor on the host is followed by spare bytes, which take the rest of its last word.
    std::span<std::byte> left(part.to->Data(), static_cast<size_t>(PaddedBytesOf(*part.from)));
    while (!left.empty()) {
      const auto count = static_cast<size_t>(std::min<int64_t>(std::ssize(left), pieceBytes - (offset % pieceBytes)));
      host.Read(mapped_[static_cast<size_t>(offset / pieceBytes)], static_cast<uint32_t>(offset % pieceBytes),
                left.first(count));
      left = left.subspan(count);
      offset += static_cast<int64_t>(count);
    }
  }
  for (const Id piece : mapped_) host.Unmap(piece);
  mapped_.clear();
  parts_.clear();
  queue_->Check();
  return Progress::Done;
}

void Readback::Cancel() {
  parts_.clear();
  if (mapped_.empty()) return;
  // They can't be used while they are being mapped.
  mapped_.clear();
  staging_.clear();
  stagingBytes_ = 0;
}

}  // namespace weft::gpu
