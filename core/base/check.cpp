#include "base/check.h"

namespace weft {

void FailWithPieces(ErrorCode code, std::initializer_list<TextPiece> message) {
  throw Error(code, JoinPieces(message));
}

int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) Fail(ErrorCode::LimitExceeded, "the size ", a, " + ", b, " is too large");
  return sum;
}

int64_t CheckedMultiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    Fail(ErrorCode::LimitExceeded, "the size ", a, " * ", b, " is too large");
  }
  return product;
}

}  // namespace weft
