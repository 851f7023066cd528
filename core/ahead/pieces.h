#pragma once

#include <deque>
#include <unordered_map>

#include "ahead/image.h"

namespace weft::ahead {

/// The bytes of one strand, which any number of variants may need.
struct Piece {
  Code bytes;
  size_t users = 0;
  const void* lastUser = nullptr;
  /// Where it is in the file of weights. Without a batch, it ships in the modules that need it.
  std::optional<size_t> batch;
  int64_t offsetInBatch = 0;
};

/// Makes the file of weights from the pieces that all variants need. The script hands it to the module a batch at a
/// time, so that the module's memory never holds all the weights twice.
class Pieces {
 public:
  /// Each user must add all its pieces before the next one starts.
  const Piece& Add(Code bytes, const void* user);
  Code LayOut(size_t users);
  const std::vector<int64_t>& BatchSizes() const { return batchSizes_; }

 private:
  std::deque<Piece> pieces_;
  std::unordered_map<std::string_view, Piece*> byBytes_;
  std::vector<int64_t> batchSizes_;
};

}  // namespace weft::ahead
