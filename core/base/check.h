#pragma once

#include "base/text.h"
#include "weft/error.h"

namespace weft {

[[noreturn]] void FailWithPieces(ErrorCode code, std::initializer_list<TextPiece> message);

template <class... Pieces>
[[noreturn]] void Fail(ErrorCode code, const Pieces&... message) {
  FailWithPieces(code, {message...});
}

/// For what a layer needs of its descriptor and inputs. Whoever calls the layer adds its name to the message.
template <class... Pieces>
void Require(bool condition, const Pieces&... message) {
  if (!condition) FailWithPieces(ErrorCode::InvalidNetwork, {message...});
}

/// These throw LimitExceeded on overflow.
int64_t CheckedAdd(int64_t a, int64_t b);
int64_t CheckedMultiply(int64_t a, int64_t b);

}  // namespace weft
