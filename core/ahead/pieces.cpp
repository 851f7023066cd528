#include "ahead/pieces.h"

namespace weft::ahead {

const Piece& Pieces::Add(Code bytes, const void* user) {
  auto known = byBytes_.find(bytes);
  if (known == byBytes_.end()) {
    Piece& piece = pieces_.emplace_back(Piece{std::move(bytes)});
    known = byBytes_.emplace(piece.bytes, &piece).first;
  }
  Piece& piece = *known->second;
  if (std::exchange(piece.lastUser, user) != user) ++piece.users;
  return piece;
}

Code Pieces::LayOut(size_t users) {
  constexpr int64_t kBatchBytes = 1 << 17;
  Code file;
  for (Piece& piece : pieces_) {
    if (piece.users < users) continue;
    if (batchSizes_.empty() || batchSizes_.back() + std::ssize(piece.bytes) > kBatchBytes) batchSizes_.push_back(0);
    piece.batch = batchSizes_.size() - 1;
    piece.offsetInBatch = batchSizes_.back();
    batchSizes_.back() += std::ssize(piece.bytes);
    file += piece.bytes;
  }
  return file;
}

}  // namespace weft::ahead
