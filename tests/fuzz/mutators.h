// Changes that keep a file well formed, so that most get past the parser and reach the layers.
#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace weft::fuzz {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t Below(size_t count) { return engine_() % count; }
  /// Mostly small, or else next to a power of two at which sizes overflow.
  int64_t Integer();
  double Real();

 private:
  std::mt19937 engine_;
};

/// Changes a number in place, which keeps a FlatBuffer's offsets valid.
void MutateNumber(std::string& bytes, Dice& dice);
/// Changes, drops or repeats a field at any depth of a protocol buffer.
void MutateMessage(std::string& bytes, Dice& dice);
/// Changes a descriptor, a tensor or a connection of a .weft file.
void MutateNetwork(std::string& bytes, Dice& dice);

}  // namespace weft::fuzz
